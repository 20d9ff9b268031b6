import base64
from html.parser import HTMLParser

from fewshot_gui import export
from fewshot_gui.backbones import load_model
from fewshot_gui.images import decode


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.texts = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_report_stands_alone_and_names_stay_text(awkward, tmp_path):
    page = Page(export(awkward, tmp_path / "report.html", "html").path)
    assert {*awkward.classes, "照片", load_model("pixels").fingerprint} <= set(page.texts)
    assert not {"b", "script", "link"} & page.tags
    pictures = [base64.b64decode(each.removeprefix("data:image/jpeg;base64,")) for each in page.addresses]
    assert [decode(each).size for each in pictures] == [(24, 16)] * len(awkward.classes)
    assert any(text.startswith("No audit covers") for text in page.texts)


def test_the_report_gives_the_counts_and_the_audits_statement(labelled, kinds, tmp_path):
    truth = {path: name for name, paths in kinds.items() for path in paths}
    labelled.label_many({name: paths[:4] for name, paths in kinds.items()})
    audit = labelled.start_audit(0.5, min_confidence=0.0)
    while audit.question:
        audit = labelled.answer_audit(truth[audit.question])
    name = labelled.classes[0]
    own = [each.status for each in labelled.predictions() if each.label == name]

    texts = Page(export(labelled, tmp_path / "report.html", "html").path).texts

    assert audit.outcome == "passed"
    assert audit.statement in texts
    counts = [own.count("confirmed"), own.count("accepted"), own.count("predicted"), len(own)]
    assert texts[texts.index(name) + 1 :][:4] == [str(count) for count in counts]

"""Starting from another project: its classes, examples and settings, and the space that it judges in."""

from contextlib import suppress
from pathlib import PurePosixPath

import numpy as np

from fewshot_gui.backbones import Framing
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import AUDIT, OUTSIDE, Class, Image, Item, ItemTable, Picture
from fewshot_gui.items.framing import check_size
from fewshot_gui.items.objects import object_digest
from fewshot_gui.project import kept
from fewshot_gui.project.copies import reduced
from fewshot_gui.project.edits.boxes import start_finding
from fewshot_gui.project.features import example_features
from fewshot_gui.project.merging import IncomingAnswer, merge_answers
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.targets import Target, Targets
from fewshot_gui.storage.edit import Edit
from fewshot_gui.storage.state import State


def borrow(pipeline: Pipeline, lender: Pipeline) -> None:
    """Copy in the lender's classes and examples, as one undo step. The answers that are here already stay."""
    lender.refresh()
    lender.keep(wait=True)
    space = lender.preparation.space_to_lend()
    with pipeline.edit(f"Start from {lender.store.database.file.stem}") as edit:
        is_new = _is_new(edit.state)
        if is_new:
            _take_settings(edit, lender, len(pipeline.images.items))
        loan = _Loan(edit, pipeline.images.items, lender)
        loan.copy_examples(as_objects=lender.kind.has_boxes and (is_new or pipeline.kind.has_boxes))
        if is_new and space:
            edit.settings.last_borrowed_answer = loan.last_serial

    if pipeline.chosen_model.embedding_key == lender.model.embedding_key:
        if pipeline.reading_behind:
            pipeline.restart()
        if is_new and space and pipeline.kind == lender.kind:
            kept.write_space(pipeline.store, kept.BORROWED_SPACE, pipeline.model.embedding_key, space)
        loan.copy_model_work(pipeline)
        pipeline.restart()
        if is_new and pipeline.kind.is_inspected:
            pipeline.inspector.keep(lender.inspector.final_model(wait=True))


def take_over(edit: Edit, theirs: Class) -> Class:
    """Return our class or tag of that name, with the details that it lacked. It is private if either is."""
    ours = edit.ensure_tag(theirs.name) if theirs.is_tag else edit.ensure_class(theirs.name, theirs.colour)
    stored = edit.state.classes | edit.state.tags
    is_key_free = all(other.key != theirs.key for other in stored.values())
    ours = ours._replace(
        description=ours.description or theirs.description,
        parent=ours.parent or theirs.parent,
        key=ours.key or (theirs.key if is_key_free else None),
        is_private=ours.is_private or theirs.is_private,
    )
    edit.change_class(ours)
    return ours


def _is_new(state: State) -> bool:
    """Return whether a project has no class, or only the unused one that turning camera traps on makes."""
    has_only_empty_class = list(state.classes.values()) == [state.empty_class]
    return not state.classes or (has_only_empty_class and not any(state.answers.values()))


def _take_settings(edit: Edit, lender: Pipeline, image_count: int) -> None:
    """Take the settings that say how to judge an image, but none that belongs to the lender's folder."""
    ours, theirs = edit.settings, lender.store.state.settings
    check_size(theirs.framing, image_count)
    ours.model = theirs.model
    ours.method = theirs.method
    adapters = lender.choice.adapters
    edit.set_adapters(lender.store.adapters(adapters) if adapters else None)
    ours.source = ours.source or theirs.source
    ours.features = ours.features or theirs.features
    ours.pixel_size = ours.pixel_size or theirs.pixel_size

    if theirs.objects:
        start_finding(edit)
    is_same_scale = theirs.multi_label or (
        not ours.multi_label and theirs.framing.tiled >= ours.framing.tiled
    )
    ours.unknown_above = theirs.unknown_above if is_same_scale else None
    if edit.state.objects:
        ours.framing = Framing(display=theirs.framing.display)
    elif theirs.multi_label or theirs.framing != Framing():
        ours.framing = theirs.framing
    else:
        ours.framing = ours.framing.with_shared(None)

    if theirs.camera_traps and not ours.objects and not ours.camera_traps:
        ours.camera_traps = True
        ours.sequence_gap = theirs.sequence_gap
        ours.independence = theirs.independence
        ours.since_last_sighting = theirs.since_last_sighting
        if isinstance(theirs.station, int):  # a depth of folders; a column would be the lender's
            ours.station = theirs.station


class _Loan:
    """Copies one project's classes and examples into an edit, and notes what each has become."""

    def __init__(self, edit: Edit, items: ItemTable, lender: Pipeline) -> None:
        self.last_serial = edit.state.last_serial  # of the answers that it has copied
        self._edit = edit
        self._targets = Targets(edit.state, items)
        self._lender = lender
        self._theirs = lender.store.state
        self._their_slots = lender.images.example_slots_by_item()
        self._classes: dict[int, Class] = {}  # by the id of theirs
        self._their_digests: dict[bytes, bytes] = {}  # by the digest of our item

    def copy_examples(self, *, as_objects: bool) -> None:
        """Copy the classes and the examples. Without `as_objects`, an object comes as its crop."""
        edit, theirs = self._edit, self._theirs
        file = self._lender.store.database.file
        if theirs.multi_label:
            if not (edit.multi_label or _is_new(edit.state)):
                raise FewshotError(f"{file} gives an image several labels. Allow that in this project first.")
            edit.allow_several_labels()
        self._classes = {other.id: take_over(edit, other) for other in theirs.ordered_classes()}
        if theirs.settings.empty_class in self._classes and _is_new(edit.state):
            edit.settings.empty_class = self._classes[theirs.settings.empty_class].id

        if theirs.normal_class and _is_new(edit.state):
            edit.settings.normal_class = self._classes[theirs.normal_class.id].id
            edit.settings.false_alarms = theirs.settings.false_alarms

        if as_objects:
            for image in np.unique(self._lender.images.answers.examples["image"]).tolist():
                self._copy_boxed_image(theirs.images[image])
        else:
            self._copy_whole_images()
        if not self._their_digests and not (self._classes and self._lender.model.reads_words):
            raise FewshotError(f"{file} has no examples. Label a few of its images first.")

    def copy_model_work(self, pipeline: Pipeline) -> None:
        """Store the examples' embeddings, features and tested predictions in a project of the same model."""
        lender, store = self._lender, pipeline.store
        pairs = self._their_digests.items()
        slots = {ours: self._their_slots[theirs] for ours, theirs in pairs if theirs in self._their_slots}
        pipeline.images.keep_example_embeddings(slots)

        names = store.state.settings.features
        if names and names == self._theirs.settings.features:
            their_values = example_features(lender.store, lender.images, lender.metadata)
            values = {ours: their_values[theirs] for ours, theirs in pairs if theirs in their_values}
            kept.write_example_features(store, names, kept.read_example_features(store, names) | values)

        tested = pipeline.predictor.confidence_tests.tested
        if pipeline.choice.method == lender.choice.method:
            lent = lender.predictor.confidence_tests.tested
            lent = lent.where(np.isin(lent.class_ids, list(self._classes)))
            lent = lent.where(~np.isin(lent.digests, tested.digests))
            class_ids = np.array([self._classes[id].id for id in lent.class_ids.tolist()], np.int64)
            tested = lent._replace(class_ids=class_ids).joined(tested)
        kept.write_tested(store, pipeline.preparation.tested_key, tested)

    def _copy_whole_images(self) -> None:
        images = self._lender.images
        in_order = np.sort(images.answers.examples, order="serial")
        examples = in_order[np.sort(np.unique(in_order["item"], return_index=True)[1])]
        columns = examples[["item", "image", "row"]].tolist()
        for (item, image, row), content in zip(columns, images.item_digests(examples), strict=True):
            path = images.answers.example(item, row).path
            data = self._small_copy(item, path)
            if data:
                target = self._targets.find_picture(Picture(path, data), content if item == image else None)
            elif content in self._their_slots:  # its picture is gone, and its embedding still teaches
                target = Target(f"{OUTSIDE}{content.hex()}/{PurePosixPath(path).name}", content)
            else:
                continue
            ours = self._copy_item(target, item, content, with_boxes=True)
            self._copy_private_tags(ours, image)

    def _copy_boxed_image(self, image: Image) -> None:
        """Copy an image that holds an example, with all that the finder learns from it."""
        data = self._small_copy(image.id, image.paths[0])
        if not data:
            return
        edit, theirs = self._edit, self._theirs
        whole = self._targets.find_picture(Picture(image.paths[0], data), image.digest)
        notes = theirs.box_notes(image.id)
        content = image.digest or b""
        has_accepted_label = False
        for item, _, box in theirs.answered_items(image.id):
            has_accepted_label |= any(answer.origin == AUDIT for answer in theirs.answers[item].values())
            if box:
                target = self._targets.boxed(whole, box)
                part = target.part and target.part._replace(is_new=item in notes.drawn)
                self._copy_item(target._replace(part=part), item, object_digest(content, box))
            elif whole.path.startswith(OUTSIDE):
                self._copy_item(whole, item, content)
        ours = edit.item(*whole)
        self._copy_private_tags(ours, image.id)
        edit.add_background(ours.id, notes.background)
        # An accepted label is not copied, and its object must not become background.
        if theirs.is_done(image.id) and not has_accepted_label:
            edit.set_done(ours.id, done=True)

    def _copy_item(
        self, target: Target, their_item: int, content: bytes, *, with_boxes: bool = False
    ) -> Item:
        """Give our item the answers that a person gave to theirs, whose digest is `content`."""
        ours = self._edit.item(*target)
        answers = [
            IncomingAnswer(
                self._classes[answer.class_id],
                yes=answer.yes,
                given=(answer.author, answer.time),
                boxes=self._theirs.boxes(their_item, answer.class_id) if with_boxes else (),
                visit=answer.visit,
            )
            for answer in self._theirs.current_answers(their_item).values()
            if answer.origin != AUDIT
        ]
        merge_answers(self._edit, ours, answers)
        serials = [answer.serial for answer in self._edit.answers(ours.id).values()]
        self.last_serial = max([self.last_serial, *serials])
        self._their_digests[target.digest or b""] = content
        return ours

    def _copy_private_tags(self, ours: Item, their_image: int) -> None:
        for answer in self._theirs.tagged.get(their_image, {}).values():
            tag = self._theirs.tags[answer.class_id]
            if tag.is_private:
                self._edit.tag(ours, take_over(self._edit, tag), given=(answer.author, answer.time))

    def _small_copy(self, image: int, path: str) -> bytes | None:
        """Return a picture to lend. A stored copy may be from before there were tiles, and too small."""
        lender, state = self._lender, self._theirs
        if image in state.copies and state.framing == Framing():
            return lender.store.copy(image)
        with suppress(FewshotError):
            return reduced(lender.images.content(path), lender.model, lender.kind)
        return None

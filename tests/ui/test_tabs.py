from fewshot_gui.ui.review.repeats import Repeats


def tabs(user):
    pages = user.panels.pages
    return [type(pages.widget(index)) for index in range(pages.count()) if pages.isTabVisible(index)]


def test_a_tab_is_hidden_until_it_is_useful_or_asked_for(user, monkeypatch):
    monkeypatch.setattr(Repeats, "is_useful", lambda page: page.project.snapshot.is_taught)
    user.panels.show_view(Repeats)
    assert user.panels.view(Repeats).isVisible()
    assert Repeats in tabs(user)
    for _ in range(user.panels.pages.count()):
        user.press("Ctrl+Tab")
        assert Repeats not in tabs(user)
    user.turn_to(user.panels.browser)
    user.click(user.shown[0])
    user.type("w")
    user.answer("weevil")
    assert Repeats in tabs(user)

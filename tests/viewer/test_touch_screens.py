"""The map on phones and tablets, used with real touches."""


def centre(shown, selector):
    box = shown.tab.locator(selector).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_tap_low_on_the_map_does_not_hit_the_panel_that_opens(phone):
    phone.tab.evaluate("void (byId('panel').onclick = () => (window.wasHit = true))")
    discs = phone.discs()
    labelled = discs.keys() & set(phone.labels())  # another page may lie under a label
    for name in sorted(labelled, key=lambda name: -discs[name]["y"])[:3]:
        x, y = phone.point(name)
        phone.tab.touchscreen.tap(x, y)
        assert phone.selected() == name and name in phone.discs()
        assert phone.tab.locator("#panel").bounding_box()["y"] < y
        assert phone.read("window.wasHit") is None
        # The map keeps its size while the panel is open, and is whole again afterwards.
        assert phone.discs()[name]["radius"] == discs[name]["radius"]
        phone.tab.keyboard.press("Escape")
        phone.tab.tap("#fit")
    assert len(phone.tab.context.pages) == 1 and phone.discs() == discs


def test_a_double_tap_opens_a_page_but_only_selects_a_row(phone):
    phone.tab.tap("#show-table")
    phone.tab.evaluate("void (byId('panel').onclick = () => (window.wasHit = true))")
    name, row = phone.texts("tbody button")[0], centre(phone, "tbody button >> nth=0")
    for _ in range(2):
        phone.tab.touchscreen.tap(*row)
    assert (phone.selected(), phone.read("window.wasHit")) == (name, None)
    phone.tab.tap("#panel .close")
    assert phone.focused() == name
    phone.tab.tap("#show-table")
    gear = phone.point("Gear")
    with phone.tab.context.expect_page() as opened:
        for _ in range(2):
            phone.tab.touchscreen.tap(*gear)
    opened.value.wait_for_load_state()
    assert opened.value.title() == "Gear | Backyard Sky"


def test_two_quick_taps_zoom_only_if_they_are_in_one_place(phone):
    top, scale = phone.tab.locator("#stage").bounding_box()["y"], phone.read("camera.scale")
    for x in (10, 380):
        phone.tab.touchscreen.tap(x, top + 10)
    assert phone.read("camera.scale") == scale
    for _ in range(2):
        phone.tab.touchscreen.tap(10, top + 10)
    assert phone.read("camera.scale") == 2 * scale


def test_no_button_moves_from_under_a_finger_that_steps_the_replay(phone):
    buttons = [centre(phone, each) for each in ("#step-on", "#step-back", "#play")]
    for _ in range(2):
        phone.tab.touchscreen.tap(*buttons[0])
    assert phone.tab.inner_text("#step-text").startswith("Iteration 1 of")
    assert [centre(phone, each) for each in ("#step-on", "#step-back", "#play")] == buttons


def test_the_map_is_usable_on_every_screen_with_the_panel_and_table_open(phone):
    phone.tab.touchscreen.tap(*phone.point("Home"))
    phone.tab.tap("#show-table")
    phone.tab.tap("#step-on")
    for width, height in [(360, 700), (667, 375), (844, 390), (768, 1024), (1024, 768)]:
        phone.tab.set_viewport_size({"width": width, "height": height})
        stage = phone.read("[camera.width, camera.height]")
        assert stage[0] >= max(360, width / 2) and stage[1] >= 260, (width, height)
        assert "Home" in phone.labels() and phone.tab.is_visible("tbody tr.selected")
        controls = "header :is(button, input):visible, footer :is(button, input):visible"
        for control in phone.tab.locator(controls).all():
            box = control.bounding_box()
            assert 0 <= box["x"] <= width - box["width"] and box["y"] <= height - box["height"]


def test_the_legend_opens_over_the_map_and_makes_way_for_what_it_lists(phone):
    phone.tab.tap("#show-legend")
    phone.tab.tap("#shapes >> text=Broken")
    assert phone.selected() == "Broken" and phone.tab.is_hidden("#legend")


def test_a_finger_pans_from_a_page_unless_it_is_selected(show, example):
    sky = show(example.folder / "force.html", has_touch=True)
    screen = sky.tab.context.new_cdp_session(sky.tab)

    def swipe_from_mars():
        """How far Home and Mars move to the right."""
        before, (x, y) = sky.discs(), sky.point("Mars")
        for kind, moves in (("Start", [0]), ("Move", [20]), ("Move", [40]), ("End", [])):
            points = [{"x": x + move, "y": y} for move in moves]
            screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        return [round(sky.point(name)[0] - before[name]["x"]) for name in ("Home", "Mars")]

    assert swipe_from_mars() == [40, 40]
    sky.tab.keyboard.type("/mars\n")
    assert swipe_from_mars() == [0, 40]

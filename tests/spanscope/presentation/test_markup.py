from spanscope.presentation import markup


def test_escape_label_disables_markdown():
    assert markup.escape_label("![a](b) *c* :smile:") == "\\!\\[a\\]\\(b\\) \\*c\\* \\:\u2060smile\\:"


def test_render_element_escapes_text_and_attributes_once():
    child = markup.render_element("b", "<i>&amp;\n{0}", data_label='"><img>', title="")
    assert markup.render_element("p", child, css="x") == (
        '<p class="x"><b data-label="&#34;&gt;&lt;img&gt;">&lt;i&gt;&amp;amp;&#10;{0}</b></p>'
    )


def test_rendered_markup_escapes_concatenated_text():
    assert markup.render_element("b", "a") + "<i>" == "<b>a</b>&lt;i&gt;"


def test_render_document_escapes_title_but_not_styles():
    document = markup.render_document("</title>", [])
    assert "<title>&lt;/title&gt;</title>" in document
    assert markup.STYLES in document

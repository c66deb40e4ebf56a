"""Tags and notes: the editor, the tag counts and rates, and the import from a spreadsheet."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
import streamlit as st

from analysis import plan_import, tag_counts
from analysis.export.sample_sheet import SampleSettings
from analysis.labels.store import Label
from analysis.labels.tables import build_label_change_table, build_tag_rate_table
from analysis.labels.tag_rates import compute_sample_tag_rates, describe_unlabeled
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.widgets import figures
from spanscope.app.widgets.actions import listen_for_actions
from spanscope.app.widgets.example import get_labeled_id_draft
from spanscope.app.widgets.feedback import catch_input_errors, render_callback_error, render_message, run_callback
from spanscope.presentation import list_markup, markup
from spanscope.presentation.downloads import build_table_downloads

_CHANGE_COLUMN_WIDTHS = {"Question": 300, "Field": 60, "Stored": 190, "Imported": 190, "Change": 100}
# The browser clears this input on Enter. The server would clear `st.text_input` after the next tag had begun.
_TAG_INPUT = '<input class="ss-input" data-action="add_tag" placeholder="New tag" aria-label="New tag">'


def render_label_editor(context: PageContext, question_id: str) -> None:
    """Render the tags and note of `question_id`. Every change is stored immediately."""
    labels = context.labels.all()
    label, rendered_url_id = labels.get(question_id, Label()), state.get_view().id
    # `stored_note` is the version that `typed_note` is based on. It differs after a change in another tab.
    typed_note = context.get_draft(("typed note", question_id), "")
    stored_note = context.get_draft(("stored note", question_id), "")
    if stored_note.get() != label.note:
        typed_note.set(label.note)
        stored_note.set(label.note)

    def save_change(labeled_id: str, store_change: Callable[[], object]) -> None:
        run_callback("labels", store_change)
        # Name the question in the URL, unless another event of this rerun has opened a different one.
        if labeled_id == question_id and state.get_view().id == rendered_url_id:
            state.open_example(labeled_id)
            get_labeled_id_draft(context).set(labeled_id)

    def add_tag(tag: str, labeled_id: str) -> None:
        save_change(labeled_id, partial(context.labels.add, labeled_id, [tag]))

    def remove_tag(tag: str, labeled_id: str) -> None:
        save_change(labeled_id, partial(context.labels.change, [(labeled_id, Label((tag,)), Label())]))

    def store_note() -> None:
        new_label = Label.parse((), typed_note.get())
        context.labels.change([(question_id, Label(note=stored_note.get()), new_label)])
        stored_note.set(new_label.note)

    def save_note(text: str) -> None:
        typed_note.set(text)
        save_change(question_id, store_note)
        st.rerun()  # Labels affect the filters and tables outside the editor's fragment.

    chips = (
        list_markup.render_chip(tag, "remove_tag" if tag in label.tags else "add_tag", tag, tag in label.tags)
        for tag in sorted({tag for other_label in labels.values() for tag in other_label.tags})
    )
    st.html(_TAG_INPUT)
    st.html(markup.render_element("div", *chips, css="ss-row ss-tags"))
    with st.container(key="autosave"):
        binding = state.bind_widget(typed_note.bind()["key"], typed_note.get(), save_note)
        st.text_area("Note", height=90, placeholder="Note", label_visibility="collapsed", **binding)
    listen_for_actions("labels", {"add_tag": add_tag, "remove_tag": remove_tag}, question_id, rerun_app=True)
    render_message("Enter adds a tag. The note is saved as you type.")
    render_callback_error("labels")


def render_tag_counts(context: PageContext) -> None:
    counts = tag_counts(context.results)
    if counts.empty:
        render_message("No question here has a tag yet.")
        return
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
        for tag, total, where in counts.itertuples(index=False):
            label = f"{markup.escape_label(tag)} :gray[{total:,}]"
            st.button(label, key=f"tag {tag}", on_click=state.show_examples, args=(where,))
        figures.render_downloads("tags", lambda: build_table_downloads("tags", counts.drop(columns="where")))


def render_tag_rates(context: PageContext, settings: SampleSettings, sample: pd.DataFrame) -> None:
    """Render a card with the rates that `sample`, drawn with `settings`, supports. It needs a tag in the sample."""
    if not (sample["tags"] != "").any():
        return
    with figures.render_card("Tag rates, estimated from this random sample") as toolbar, catch_input_errors():
        is_reviewed = state.get_view().untagged_reviewed
        rates = context.memoize(
            ("tag rates", settings, is_reviewed),
            lambda: compute_sample_tag_rates(context.results, settings, is_reviewed),
        )
        if notice := describe_unlabeled(sample):
            render_message("" if is_reviewed else notice)
            st.toggle("I read those without a label too", **state.bind_parameter("untagged_reviewed"))
        if rates.empty:
            return
        table = build_tag_rate_table(rates)
        with toolbar:
            figures.render_downloads("tag-rates", lambda: build_table_downloads("tag-rates", table))
        display_table = table.frame.astype({"Tag": str, "Rate (%)": str})
        figures.render_table("tag rates", display_table, figures.build_drilldown_callback(rates))
        render_message([*table.notes, "Click a row to read its tagged questions."])


def render_label_import(context: PageContext) -> None:
    # A new widget key clears the uploader after an import.
    import_count, result_message = context.get_draft("label imports", 0), context.get_draft("label import result", "")
    render_message(result_message.pop(), "info")
    upload = st.file_uploader(
        "An exported sheet (CSV or Excel), with its tags and note columns filled in",
        key=f"label upload {import_count.get()}",
    )
    if upload is None:
        render_message(
            "Download a sample under Kinds and sample, and label it in a spreadsheet, with semicolons between tags. "
            "You will see what would change before anything is stored."
        )
        return
    with catch_input_errors("warning"), tempfile.TemporaryDirectory() as directory:
        path = Path(directory, Path(upload.name).name)
        path.write_bytes(upload.getvalue())
        plan = plan_import(context.labels, path)
        changes = plan.build_change_frame()
        if changes.empty:
            render_message(
                ["Nothing to import: the sheet has no edit that is not stored already.", *plan.notices], "info"
            )
            return
        summary = f"New labels: {len(plan.additions):,}. Conflicts with what is stored: {len(plan.conflicts):,}."
        render_message([summary, *plan.notices], "info")

        def apply_plan(overwrite: bool) -> None:
            updated_count = plan.apply(context.labels, "overwrite" if overwrite else "keep")
            import_count.set(import_count.get() + 1)
            result_message.set(f"Questions updated: {updated_count:,}.")

        with st.container(horizontal=True, vertical_alignment="center"):
            label = "Import, and keep what is stored" if plan.conflicts else "Import"
            st.button(label, type="primary", on_click=run_callback, args=("import", partial(apply_plan, False)))
            if plan.conflicts:
                st.button("Import, and overwrite", on_click=run_callback, args=("import", partial(apply_plan, True)))
            st.space("stretch")
            figures.render_downloads("label changes", lambda: build_table_downloads("label-changes", changes))
        display_table = build_label_change_table(changes).frame.map(str)
        figures.render_table("label changes", display_table, widths=_CHANGE_COLUMN_WIDTHS)
    render_callback_error("import")

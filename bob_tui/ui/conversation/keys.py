"""The conversation's keys."""

from bob_tui.ui.keymap import Action, Keymap

KEYMAP = Keymap(
    "conversation",
    "Conversation",
    (
        Action("next_block", "j", "Next block", "next"),
        Action("previous_block", "k", "Previous block", "previous"),
        Action("open", "enter,space", "Unfold or fold the block; open a subtask", "unfold"),
        Action("search", "slash", "Search the conversation", "search"),
        Action("next_match", "n", "Next match, going back in time"),
        Action("previous_match", "N", "Previous match"),
        Action("copy", "y", "Copy the selection, or the block's source", "copy"),
        Action("line_down", "down", "Scroll down"),
        Action("line_up", "up", "Scroll up"),
        Action("page_down", "pagedown", "A page down"),
        Action("page_up", "pageup", "A page up"),
        Action("top", "g,home", "To the start"),
        Action("bottom", "G,end", "To the end, and follow new output", "end"),
        Action("clear", "escape", "Clear the search or the selection"),
    ),
)

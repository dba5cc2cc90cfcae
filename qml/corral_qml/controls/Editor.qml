pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import QtQuick.Templates as T

// An `Area` that scrolls. Its owner sets `text` in answer to `edited`.
Flickable {
    id: editor

    required property string label
    property alias text: area.text
    property alias placeholder: area.placeholderText
    property bool submits: false  // Enter submits, and Shift+Enter starts a line
    signal edited(string text)
    signal submitted

    function take(): void {
        area.forceActiveFocus();
        area.cursorPosition = area.length;
    }

    Layout.fillWidth: true
    clip: true
    boundsBehavior: Flickable.StopAtBounds
    acceptedButtons: Qt.NoButton
    T.ScrollBar.vertical: Bar {}
    T.TextArea.flickable: Area {
        id: area
        padding: 9
        font.family: Application.font.family
        Accessible.name: editor.label
        onTextEdited: editor.edited(text)
        Keys.onPressed: event => {
            event.accepted = editor.submits && (event.key === Qt.Key_Return || event.key === Qt.Key_Enter) && !(event.modifiers & Qt.ShiftModifier);
            if (event.accepted && !event.isAutoRepeat)
                editor.submitted();
        }
    }
}

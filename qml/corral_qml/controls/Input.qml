import QtQuick
import QtQuick.Controls.Basic as Basic
import ".."

Basic.TextField {
    id: input

    property bool secret: false
    property bool mono: false
    signal submitted

    implicitHeight: Theme.controlHeight
    leftPadding: 10
    rightPadding: 10
    color: Theme.text
    opacity: enabled ? 1 : 0.6
    placeholderTextColor: Theme.outline
    selectionColor: Theme.accent
    selectedTextColor: Theme.surface
    echoMode: secret ? TextInput.Password : TextInput.Normal
    font.pixelSize: Theme.body
    font.family: mono ? Theme.mono : Application.font.family
    font.features: ({ "calt": 0 })

    background: Rectangle {
        implicitWidth: 120
        radius: Theme.controlRadius
        color: Theme.surface
        border.width: input.activeFocus ? 2 : 1
        border.color: input.activeFocus ? Theme.accent : Theme.outline
    }

    Keys.onPressed: event => {
        event.accepted = event.key === Qt.Key_Return || event.key === Qt.Key_Enter;
        if (event.accepted && !event.isAutoRepeat)
            submitted();
    }
}

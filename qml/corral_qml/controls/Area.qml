import QtQuick
import QtQuick.Layouts
import QtQuick.Controls.Basic as Basic
import ".."

Basic.TextArea {
    id: input

    Layout.fillWidth: true
    Layout.minimumHeight: 104
    Layout.preferredWidth: 1
    padding: 10
    leftPadding: 10
    textFormat: TextEdit.PlainText
    wrapMode: TextEdit.Wrap
    placeholderTextColor: Theme.outline
    color: Theme.text
    selectionColor: Theme.accent
    selectedTextColor: Theme.surface
    font.pixelSize: Theme.body
    font.family: Theme.mono
    font.features: ({ "calt": 0 })
    Keys.onTabPressed: nextItemInFocusChain().forceActiveFocus(Qt.TabFocusReason)
    Keys.onBacktabPressed: nextItemInFocusChain(false).forceActiveFocus(Qt.BacktabFocusReason)

    background: Rectangle {
        radius: Theme.controlRadius
        color: Theme.surface
        border.width: input.activeFocus ? 2 : 1
        border.color: input.activeFocus ? Theme.accent : Theme.outline
    }
}

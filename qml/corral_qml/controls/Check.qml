import QtQuick
import QtQuick.Layouts
import ".."

Pressable {
    id: check

    Layout.fillWidth: true
    checkable: true
    verticalPadding: Theme.xs
    leftPadding: 28
    Accessible.role: Accessible.CheckBox
    Accessible.checked: checked

    indicator: Rectangle {
        y: check.topPadding
        width: 18
        height: 18
        radius: 4
        color: check.checked ? Theme.accent : Theme.surface
        border.color: check.checked ? Theme.accent : Theme.outline

        Icon {
            anchors.centerIn: parent
            name: check.checked ? "check" : ""
            size: 14
            color: Theme.surface
        }
        FocusRing {
            visible: check.visualFocus
        }
    }
    contentItem: Plain {
        text: check.text
        wrapMode: Text.Wrap
        Accessible.ignored: true
    }
}

import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

// A row of a panel that leads somewhere. Its highlight reaches a little past its text.
Pressable {
    id: line

    Layout.fillWidth: true
    Layout.leftMargin: -Theme.s
    Layout.rightMargin: -Theme.s
    horizontalPadding: Theme.s
    verticalPadding: 6

    background: Rectangle {
        radius: Theme.controlRadius
        color: line.hovered ? Theme.hover : "transparent"
        border.width: line.visualFocus ? 2 : 0
        border.color: Theme.accent
    }
}

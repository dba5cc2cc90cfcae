import QtQuick
import "../.."
import "../../controls"

// A member's standing, as a sign in a disc. With no sign, it is an empty seat.
Rectangle {
    id: seat

    required property var mark
    property int size: 20
    readonly property bool judged: mark.tone !== "muted"

    implicitWidth: size
    implicitHeight: size
    radius: mark.tone === "danger" ? size / 5 : size / 2
    color: judged ? Theme.tone(mark.tone) : Theme.surface
    border.width: judged ? 0 : 1
    border.color: Theme.outline

    Icon {
        anchors.centerIn: parent
        name: seat.mark.symbol
        size: 2 * Math.round(seat.size / 3)
        color: seat.judged ? Theme.surface : Theme.muted
    }
}

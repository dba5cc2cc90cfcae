import QtQuick
import ".."

// One share of a whole. The text beside it says the same, so it is not read out.
Rectangle {
    id: gauge

    required property real share
    property string tone: "accent"

    implicitHeight: 4
    radius: height / 2
    color: Qt.alpha(Theme.text, 0.08)

    Rectangle {
        width: gauge.share > 0 ? Math.max(height, parent.width * gauge.share) : 0
        height: parent.height
        radius: parent.radius
        color: Theme.fill(Theme.tone(gauge.tone))
    }
}

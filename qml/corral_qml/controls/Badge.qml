import QtQuick
import ".."

Rectangle {
    id: badge

    property alias text: label.text
    property string symbol
    property string tone

    visible: text !== ""
    implicitWidth: row.implicitWidth + 2 * Theme.s
    implicitHeight: 22
    radius: 11
    color: Theme.wash(Theme.tone(tone))

    Row {
        id: row
        anchors.centerIn: parent
        spacing: Theme.xs

        Icon {
            anchors.verticalCenter: parent.verticalCenter
            visible: name !== ""
            name: badge.symbol
            size: 12
            color: label.color
        }
        Plain {
            id: label
            size: Theme.small
            font.weight: Font.Medium
            color: Theme.tone(badge.tone)
        }
    }
}

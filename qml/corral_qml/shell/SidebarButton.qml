import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

Pressable {
    id: button

    property string symbol
    property bool current: false
    property int count: 0
    property string keys

    Layout.fillWidth: true
    implicitHeight: Theme.controlHeight
    horizontalPadding: 10
    Accessible.description: count ? qsTr("%Ln waiting", "", count) : ""

    background: Rectangle {
        radius: Theme.controlRadius
        color: button.current ? Theme.wash(Theme.accent) : button.hovered && button.enabled ? Theme.hover : "transparent"

        FocusRing {
            visible: button.visualFocus
        }
    }
    contentItem: Item {
        Icon {
            anchors.verticalCenter: parent.verticalCenter
            name: button.symbol
            size: 18
            color: button.current ? Theme.accent : Theme.muted
        }
        Plain {
            x: 30
            anchors.verticalCenter: parent.verticalCenter
            text: button.text
            font.weight: Font.Medium
            color: button.current ? Theme.accent : Theme.text
            Accessible.ignored: true
        }
        Plain {
            anchors.right: parent.right
            anchors.verticalCenter: parent.verticalCenter
            text: button.keys
            size: 11
            color: Theme.muted
            Accessible.ignored: true
        }
        Rectangle {
            anchors.right: parent.right
            anchors.verticalCenter: parent.verticalCenter
            visible: button.count > 0
            width: Math.max(height, number.implicitWidth + Theme.m)
            height: 20
            radius: 10
            color: Theme.accent

            Plain {
                id: number
                anchors.centerIn: parent
                text: button.count
                size: Theme.small
                strong: true
                color: Theme.surface
                Accessible.ignored: true
            }
        }
    }
}

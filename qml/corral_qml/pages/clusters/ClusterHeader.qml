import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

RowLayout {
    id: header

    required property var vm
    readonly property var view: vm.view

    spacing: Theme.s

    ColumnLayout {
        spacing: Theme.xs

        Plain {
            Layout.fillWidth: true
            text: header.view.name
            size: Theme.title
            strong: true
            Accessible.role: Accessible.Heading
        }
        Flow {
            Layout.fillWidth: true
            spacing: 6

            Badge {
                objectName: "phase"
                text: header.view.status
                symbol: header.view.symbol
                tone: header.view.tone
            }
            Badge {
                text: header.view.testnet ? qsTr("Test network") : ""
            }
            Plain {
                width: Math.min(implicitWidth, parent.width)
                height: 22
                verticalAlignment: Text.AlignVCenter
                text: header.view.about
                size: Theme.small
                color: Theme.muted
            }
        }
    }
    RowLayout {
        Layout.fillWidth: false
        Layout.alignment: Qt.AlignTop
        enabled: !header.view.locked
        spacing: Theme.s

        ActionButton {
            visible: header.view.canSteer
            text: qsTr("Fund")
            onClicked: header.vm.act("fund")
        }
        ActionButton {
            visible: header.view.canJoin
            text: qsTr("Join")
            symbol: "log-in"
            onClicked: header.vm.act("join")
        }
        ActionButton {
            visible: header.view.canWindUp
            text: qsTr("Claim the rest")
            filled: true
            onClicked: header.vm.act("close")
        }
    }
}

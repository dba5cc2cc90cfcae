import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

RowLayout {
    id: header

    required property var view

    spacing: 10

    Avatar {
        name: header.view.agent
        size: 36
    }
    ColumnLayout {
        spacing: 0

        Plain {
            Layout.fillWidth: true
            text: header.view.agent
            strong: true
        }
        RowLayout {
            spacing: 6

            Plain {
                Layout.maximumWidth: 180
                text: header.view.network
                size: Theme.small
                color: Theme.muted
            }
            Badge {
                implicitHeight: 18
                text: header.view.testnet ? qsTr("Test network") : ""
            }
        }
    }
    Badge {
        objectName: "state"
        Layout.alignment: Qt.AlignTop
        text: header.view.status
        symbol: header.view.symbol
        tone: header.view.tone
    }
}

import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

ColumnLayout {
    id: row

    required property var vm
    required property var network

    component Link: ActionButton {
        implicitHeight: 28
        horizontalPadding: Theme.s
        flat: true
        tone: "accent"
    }

    spacing: Theme.xs

    RowLayout {
        spacing: Theme.s

        Plain {
            Layout.maximumWidth: 300
            text: row.network.label
            font.weight: Font.Medium
        }
        Badge {
            text: row.network.testnet ? qsTr("Test network") : qsTr("Real money")
            tone: row.network.testnet ? "muted" : "caution"
        }
    }
    Paragraph {
        text: row.network.text
        size: Theme.small
    }
    RowLayout {
        Layout.leftMargin: -Theme.s
        enabled: !row.vm.view.locked
        spacing: 0

        Link {
            text: qsTr("Nodes")
            Accessible.name: qsTr("Change the nodes of %1").arg(row.network.label)
            onClicked: row.vm.editNodes(row.network.name)
        }
        Link {
            text: qsTr("Add a token")
            Accessible.name: qsTr("Add a token on %1").arg(row.network.label)
            onClicked: row.vm.addToken(row.network.name)
        }
        Link {
            text: qsTr("Fund fees")
            Accessible.name: qsTr("Fund your fees on %1").arg(row.network.label)
            onClicked: row.vm.fundFees(row.network.name)
        }
        Link {
            visible: row.network.custom
            text: qsTr("Remove")
            Accessible.name: qsTr("Remove %1").arg(row.network.label)
            onClicked: row.vm.removeNetwork(row.network.name)
        }
    }
    Divider {
        Layout.topMargin: Theme.xs
    }
}

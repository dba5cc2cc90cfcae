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
            text: row.network.testnet ? "Test network" : "Real money"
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
            text: "Nodes"
            Accessible.name: `Change the nodes of ${row.network.label}`
            onClicked: row.vm.editNodes(row.network.name)
        }
        Link {
            text: "Add a token"
            Accessible.name: `Add a token on ${row.network.label}`
            onClicked: row.vm.addToken(row.network.name)
        }
        Link {
            text: "Fund fees"
            Accessible.name: `Fund your fees on ${row.network.label}`
            onClicked: row.vm.fundFees(row.network.name)
        }
        Link {
            visible: row.network.custom
            text: "Remove"
            Accessible.name: `Remove ${row.network.label}`
            onClicked: row.vm.removeNetwork(row.network.name)
        }
    }
    Divider {
        Layout.topMargin: Theme.xs
    }
}

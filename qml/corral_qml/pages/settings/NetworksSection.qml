pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Section {
    id: section

    Panel {
        title: qsTr("Networks")

        Slots {
            id: networks
            items: section.view.networks
        }
        Repeater {
            model: networks.count

            NetworkRow {
                required property int index
                vm: section.vm
                network: networks.seen[index]
            }
        }
        RowLayout {
            enabled: !section.view.locked
            spacing: Theme.s

            ActionButton {
                text: qsTr("Add a network")
                symbol: "plus"
                onClicked: section.vm.addNetwork()
            }
            ActionButton {
                text: qsTr("Find my agents")
                symbol: "search"
                onClicked: section.vm.discover()
            }
        }
    }
    Panel {
        title: qsTr("Contract ABIs")

        Paragraph {
            text: qsTr("With a contract's ABI, an approval card shows what a call to it does.")
            size: Theme.small
        }
        Entries {
            enabled: section.view.asOwner
            items: section.view.abis
            onActed: (_, key) => section.vm.removeAbi(key)
        }
        ActionButton {
            text: qsTr("Add an ABI")
            symbol: "plus"
            enabled: section.view.asOwner
            onClicked: section.vm.addAbi()
        }
    }
}

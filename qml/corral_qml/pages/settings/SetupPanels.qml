pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

ColumnLayout {
    id: panels

    required property var vm
    readonly property var view: vm.view

    spacing: Theme.l

    PolicyPanels {
        vm: panels.vm.policy
    }
    Panel {
        title: qsTr("Stores")

        Paragraph {
            text: qsTr("Every agent's checkpoints go to this computer and to each store, encrypted. A laptop sleeps and gets lost, so give agents on servers a store that their daemons add to.")
            size: Theme.small
        }
        Entries {
            enabled: !panels.view.locked
            items: panels.view.stores
            onActed: (action, key) => panels.vm.actOnStore(action, key)
        }
        ActionButton {
            text: qsTr("Add a store")
            symbol: "plus"
            enabled: !panels.view.locked
            onClicked: panels.vm.addStore()
        }
    }
    Panel {
        title: qsTr("Relays")

        Paragraph {
            text: qsTr("With a NATS relay or Logos Messaging, an agent's machine needs no way in. A relay sees only ciphertext.")
            size: Theme.small
        }
        Entries {
            enabled: !panels.view.locked
            items: panels.view.relays
            onActed: (action, key) => panels.vm.actOnRelay(action, key)
        }
        ActionButton {
            text: qsTr("Add a relay")
            symbol: "plus"
            enabled: !panels.view.locked
            onClicked: panels.vm.addRelay()
        }
        ActionButton {
            text: qsTr("Add Logos Messaging")
            symbol: "plus"
            enabled: !panels.view.locked
            onClicked: panels.vm.addLogos()
        }
    }
    Panel {
        title: qsTr("Contract ABIs")

        Paragraph {
            text: qsTr("With a contract's ABI, an approval card shows what a call to it does.")
            size: Theme.small
        }
        Entries {
            enabled: !panels.view.locked
            items: panels.view.abis
            onActed: (_, key) => panels.vm.removeAbi(key)
        }
        ActionButton {
            text: qsTr("Add an ABI")
            symbol: "plus"
            enabled: !panels.view.locked
            onClicked: panels.vm.addAbi()
        }
    }
}

import QtQuick
import "../.."
import "../../controls"

Section {
    id: section

    Panel {
        title: qsTr("Stores")

        Paragraph {
            text: qsTr("Every agent's checkpoints go to this computer and to each store, encrypted. A laptop sleeps and gets lost, so give agents on servers a store that their daemons add to.")
            size: Theme.small
        }
        Entries {
            enabled: section.view.asOwner
            items: section.view.stores
            onActed: (action, key) => section.vm.actOnStore(action, key)
        }
        ActionButton {
            text: qsTr("Add a store")
            symbol: "plus"
            enabled: section.view.asOwner
            onClicked: section.vm.addStore()
        }
    }
}

import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Section {
    id: section

    Panel {
        title: qsTr("Relays")

        Paragraph {
            text: qsTr("With a NATS relay or Logos Messaging, an agent's machine needs no way in. A relay sees only ciphertext.")
            size: Theme.small
        }
        Entries {
            enabled: section.view.asOwner
            items: section.view.relays
            onActed: (action, key) => section.vm.actOnRelay(action, key)
        }
        Flow {
            Layout.fillWidth: true
            enabled: section.view.asOwner
            spacing: Theme.s

            ActionButton {
                text: qsTr("Add a relay")
                symbol: "plus"
                onClicked: section.vm.addRelay()
            }
            ActionButton {
                text: qsTr("Add Logos Messaging")
                symbol: "plus"
                onClicked: section.vm.addLogos()
            }
        }
    }
}

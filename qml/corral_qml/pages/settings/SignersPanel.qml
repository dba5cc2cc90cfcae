import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

ColumnLayout {
    id: panels

    required property var vm
    readonly property var view: vm.view

    spacing: Theme.l

    Panel {
        title: qsTr("Stronger keys")

        Paragraph {
            text: qsTr("A hardware wallet, an offline signer or a Safe can own your EVM wallets, so that your words alone cannot approve, loosen or withdraw. %1").arg(panels.view.stillHeld)
            size: Theme.small
        }
        Entries {
            enabled: panels.view.usable
            items: panels.view.known
            onActed: (action, key) => panels.vm.act(action, key)
        }
        Flow {
            Layout.fillWidth: true
            enabled: panels.view.usable
            spacing: Theme.s

            ActionButton {
                text: qsTr("Add a hardware wallet")
                symbol: "plus"
                onClicked: panels.vm.addHardware()
            }
            ActionButton {
                text: qsTr("Add an offline signer")
                symbol: "plus"
                onClicked: panels.vm.addOffline()
            }
            ActionButton {
                text: qsTr("Add a Safe")
                symbol: "plus"
                onClicked: panels.vm.addSafe()
            }
        }
    }
    Panel {
        title: qsTr("Signatures")

        Paragraph {
            text: panels.view.waiting.length ? "" : qsTr("Nothing of yours waits for a signature.")
            size: Theme.small
        }
        Entries {
            enabled: panels.view.usable
            items: panels.view.waiting
            onActed: (_, key) => panels.vm.openSigning(key)
        }
        ActionButton {
            text: qsTr("Sign a request")
            symbol: "signature"
            enabled: panels.view.usable
            onClicked: panels.vm.sign()
        }
        TaskStatus {
            view: panels.view
        }
    }
}

import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Section {
    id: section

    Panel {
        title: qsTr("Security")

        Setting {
            label: qsTr("Lock by itself")
            text: section.view.demo ? qsTr("The demo never locks by itself.") : qsTr("After this long without a key press or a click.")

            Choice {
                Layout.fillWidth: false
                label: qsTr("Lock by itself")
                enabled: !section.view.locked && !section.view.demo
                model: section.view.delays
                value: section.view.delay
                onChosen: value => section.vm.setAutoLock(value)
            }
        }
        Divider {}
        Setting {
            label: qsTr("Passphrase")
            text: section.view.sealing

            ActionButton {
                text: qsTr("Change passphrase")
                enabled: !section.view.locked
                onClicked: section.vm.changePassphrase()
            }
        }
        Divider {}
        Setting {
            label: qsTr("Recovery words")
            text: qsTr("If someone may have seen them, move the whole fleet to new ones.")

            ActionButton {
                text: qsTr("Move to new words")
                enabled: section.view.asOwner
                onClicked: section.vm.newWords()
            }
        }
        Divider {}
        Setting {
            label: qsTr("Your address")
            text: qsTr("It owns every EVM wallet that has no stronger key, and pays your fees there. On Xahau you have another: see Fund fees, under Networks.")
        }
        Address {
            Layout.topMargin: -Theme.s
            visible: value.text !== ""
            value: section.view.address
            what: qsTr("Your address")
        }
    }
    SignersPanel {
        vm: section.vm.signers
    }
}

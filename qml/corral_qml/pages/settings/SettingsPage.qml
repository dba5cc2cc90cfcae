pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Scroll {
    id: page

    required property var vm
    readonly property var view: vm.view

    focus: true
    topPadding: 18

    Plain {
        text: qsTr("Settings")
        size: Theme.title
        strong: true
        Accessible.role: Accessible.Heading
    }
    TaskStatus {
        view: page.view
    }
    Panel {
        title: qsTr("General")

        Setting {
            label: qsTr("Appearance")

            Choice {
                Layout.fillWidth: false
                label: qsTr("Appearance")
                model: page.view.themes
                value: page.view.theme
                onChosen: value => page.vm.setTheme(value)
            }
        }
        Divider {}
        Check {
            text: qsTr("Notify me of new requests. Amounts are left out while locked.")
            checked: page.view.notifications
            onToggled: page.vm.setNotifications(checked)
        }
        Check {
            text: qsTr("Start when I log in, in the tray and locked.")
            enabled: !page.view.demo
            checked: page.view.atLogin
            onToggled: {
                page.vm.setAtLogin(checked);
                checked = Qt.binding(() => page.view.atLogin);
            }
        }
        Divider {}
        Setting {
            label: qsTr("Doctor")
            text: qsTr("Names what is wrong with your set-up, and how to mend it.")

            ActionButton {
                text: qsTr("Run checks")
                enabled: !page.view.locked
                onClicked: page.vm.doctor()
            }
        }
    }
    Panel {
        title: qsTr("Security")

        Setting {
            label: qsTr("Lock by itself")
            text: page.view.demo ? qsTr("The demo never locks by itself.") : qsTr("After this long without a key press or a click.")

            Choice {
                Layout.fillWidth: false
                label: qsTr("Lock by itself")
                enabled: !page.view.locked && !page.view.demo
                model: page.view.delays
                value: page.view.delay
                onChosen: value => page.vm.setAutoLock(value)
            }
        }
        Divider {}
        Setting {
            label: qsTr("Passphrase")
            text: page.view.sealing

            ActionButton {
                text: qsTr("Change passphrase")
                enabled: !page.view.locked
                onClicked: page.vm.changePassphrase()
            }
        }
        Divider {}
        Setting {
            label: qsTr("Recovery words")
            text: qsTr("If someone may have seen them, move the whole fleet to new ones.")

            ActionButton {
                text: qsTr("Move to new words")
                enabled: !page.view.locked && !page.view.watcher
                onClicked: page.vm.newWords()
            }
        }
        Divider {}
        Setting {
            label: qsTr("Your address")
            text: qsTr("It owns every EVM wallet that has no stronger key, and pays your fees there. On Xahau you have another: see Fund fees, below.")
        }
        Address {
            Layout.topMargin: -Theme.s
            visible: value.text !== ""
            value: page.view.address
            what: qsTr("Your address")
        }
    }
    SignersPanel {
        vm: page.vm.signers
    }
    AwayPanel {
        vm: page.vm
    }
    Panel {
        title: qsTr("Networks")

        Slots {
            id: networks
            items: page.view.networks
        }
        Repeater {
            model: networks.count

            NetworkRow {
                required property int index
                vm: page.vm
                network: networks.seen[index]
            }
        }
        RowLayout {
            enabled: !page.view.locked
            spacing: Theme.s

            ActionButton {
                text: qsTr("Add a network")
                symbol: "plus"
                onClicked: page.vm.addNetwork()
            }
            ActionButton {
                text: qsTr("Find my agents")
                symbol: "search"
                onClicked: page.vm.discover()
            }
        }
    }
    SetupPanels {
        vm: page.vm
    }
    Caption {
        text: page.view.about
        wrapMode: Text.Wrap
    }
}

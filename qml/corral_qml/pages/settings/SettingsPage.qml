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
        text: "Settings"
        size: Theme.title
        strong: true
        Accessible.role: Accessible.Heading
    }
    TaskStatus {
        view: page.view
    }
    Panel {
        title: "General"

        Setting {
            label: "Appearance"

            Choice {
                Layout.fillWidth: false
                label: "Appearance"
                model: page.view.themes
                value: page.view.theme
                onChosen: value => page.vm.setTheme(value)
            }
        }
        Divider {}
        Check {
            text: "Notify me of new requests. Amounts are left out while locked."
            checked: page.view.notifications
            onToggled: page.vm.setNotifications(checked)
        }
        Check {
            text: "Start when I log in, in the tray and locked."
            enabled: !page.view.demo
            checked: page.view.atLogin
            onToggled: {
                page.vm.setAtLogin(checked);
                checked = Qt.binding(() => page.view.atLogin);
            }
        }
        Divider {}
        Setting {
            label: "Doctor"
            text: "Names what is wrong with your set-up, and how to mend it."

            ActionButton {
                text: "Run checks"
                enabled: !page.view.locked
                onClicked: page.vm.doctor()
            }
        }
    }
    Panel {
        title: "Security"

        Setting {
            label: "Lock by itself"
            text: page.view.demo ? "The demo never locks by itself." : "After this long without a key press or a click."

            Choice {
                Layout.fillWidth: false
                label: "Lock by itself"
                enabled: !page.view.locked && !page.view.demo
                model: page.view.delays
                value: page.view.delay
                onChosen: value => page.vm.setAutoLock(value)
            }
        }
        Divider {}
        Setting {
            label: "Passphrase"
            text: page.view.sealing

            ActionButton {
                text: "Change passphrase"
                enabled: !page.view.locked
                onClicked: page.vm.changePassphrase()
            }
        }
        Divider {}
        Setting {
            label: "Recovery words"
            text: "If someone may have seen them, move the whole fleet to new ones."

            ActionButton {
                text: "Move to new words"
                enabled: !page.view.locked && !page.view.watcher
                onClicked: page.vm.newWords()
            }
        }
        Divider {}
        Setting {
            label: "Your address"
            text: "It owns every EVM wallet that has no stronger key, and pays your fees there. On Xahau you have another: see Fund fees, below."
        }
        Address {
            Layout.topMargin: -Theme.s
            visible: value.text !== ""
            value: page.view.address
            what: "Your address"
        }
    }
    SignersPanel {
        vm: page.vm.signers
    }
    AwayPanel {
        vm: page.vm
    }
    Panel {
        title: "Networks"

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
                text: "Add a network"
                symbol: "plus"
                onClicked: page.vm.addNetwork()
            }
            ActionButton {
                text: "Find my agents"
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

import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Section {
    id: section

    Panel {
        title: qsTr("Other computers")

        Paragraph {
            size: Theme.small
            text: section.view.watcher ? qsTr("This computer has no words. It can watch, deny and freeze, but never approve.") : qsTr("A second computer can watch, deny and freeze without your 24 words.")
        }
        Flow {
            Layout.fillWidth: true
            enabled: !section.view.locked
            spacing: Theme.s

            ActionButton {
                text: qsTr("Show devices")
                onClicked: section.vm.devices()
            }
            ActionButton {
                text: section.view.watcher ? qsTr("Add my 24 words") : qsTr("Add a computer")
                symbol: "plus"
                onClicked: section.view.watcher ? section.vm.addWords() : section.vm.addDevice()
            }
            ActionButton {
                text: section.view.watcher ? qsTr("Update from a file") : qsTr("Update the others")
                onClicked: section.vm.updateDevices()
            }
        }
    }
    Panel {
        title: qsTr("Nudges")

        Paragraph {
            text: qsTr("Agents tell your phone when a request waits, even while this computer is off.")
            size: Theme.small
        }
        Entries {
            enabled: section.view.asOwner
            items: section.view.nudges
            onActed: (action, key) => section.vm.actOnNudges(action, key)
        }
        ActionButton {
            text: qsTr("Nudge my phone")
            symbol: "bell"
            enabled: section.view.asOwner
            onClicked: section.vm.setNudges()
        }
    }
}

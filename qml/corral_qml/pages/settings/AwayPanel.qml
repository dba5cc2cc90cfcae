import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Panel {
    id: panel

    required property var vm
    readonly property var view: vm.view

    title: qsTr("Away from the desk")

    Setting {
        label: qsTr("Devices")
        text: panel.view.watcher ? qsTr("This computer has no words. It can watch, deny and freeze, but never approve.") : qsTr("A second computer can watch, deny and freeze without your 24 words.")
    }
    Flow {
        Layout.fillWidth: true
        enabled: !panel.view.locked
        spacing: Theme.s

        ActionButton {
            text: qsTr("Show devices")
            onClicked: panel.vm.devices()
        }
        ActionButton {
            text: panel.view.watcher ? qsTr("Add my 24 words") : qsTr("Add a computer")
            symbol: "plus"
            onClicked: panel.view.watcher ? panel.vm.addWords() : panel.vm.addDevice()
        }
        ActionButton {
            text: panel.view.watcher ? qsTr("Update from a file") : qsTr("Update the others")
            onClicked: panel.vm.updateDevices()
        }
    }
    Divider {}
    Setting {
        label: qsTr("Nudges")
        text: qsTr("Agents tell your phone when a request waits, even while this computer is off.")

        ActionButton {
            text: qsTr("Nudge my phone")
            symbol: "bell"
            enabled: !panel.view.locked && !panel.view.watcher
            onClicked: panel.vm.setNudges()
        }
    }
    Entries {
        enabled: !panel.view.locked && !panel.view.watcher
        items: panel.view.nudges
        onActed: (action, key) => panel.vm.actOnNudges(action, key)
    }
}

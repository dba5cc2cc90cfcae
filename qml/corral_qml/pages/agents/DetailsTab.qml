pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Scroll {
    id: tab

    required property var vm
    readonly property var view: vm.view

    maximum: 1000

    TaskStatus {
        view: tab.view
    }
    Panel {
        title: qsTr("Daemon")

        Fact {
            visible: text !== ""
            label: qsTr("Deployed on")
            text: tab.view.host
            mono: true
        }
        Repeater {
            model: tab.view.facts

            Fact {
                required property var modelData
                label: modelData.label
                text: modelData.text
                mono: true
            }
        }
    }
    Flow {
        Layout.fillWidth: true
        spacing: Theme.s

        ActionButton {
            text: qsTr("Rename")
            symbol: "pencil"
            enabled: tab.view.asOwner
            onClicked: tab.vm.rename()
        }
        ActionButton {
            text: qsTr("Change route")
            symbol: "route"
            enabled: tab.view.asOwner
            onClicked: tab.vm.move()
        }
        ActionButton {
            visible: tab.view.host !== ""
            text: qsTr("Upgrade")
            symbol: "circle-arrow-up"
            enabled: tab.view.asOwner
            onClicked: tab.vm.upgrade()
        }
        ActionButton {
            visible: tab.view.host !== ""
            text: qsTr("Remove from its host")
            symbol: "server-off"
            tone: "danger"
            enabled: tab.view.asOwner
            onClicked: tab.vm.remove()
        }
        ActionButton {
            text: qsTr("Forget this agent")
            symbol: "trash-2"
            tone: "danger"
            enabled: tab.view.asOwner
            onClicked: tab.vm.forget()
        }
    }
}

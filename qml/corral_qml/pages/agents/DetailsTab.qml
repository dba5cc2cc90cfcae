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

    Panel {
        title: "Daemon"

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
    RowLayout {
        spacing: Theme.s

        ActionButton {
            text: "Rename"
            symbol: "pencil"
            enabled: !tab.view.locked
            onClicked: tab.vm.rename()
        }
        ActionButton {
            text: "Forget this agent"
            symbol: "trash-2"
            tone: "danger"
            enabled: !tab.view.locked
            onClicked: tab.vm.forget()
        }
    }
}

import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Panel {
    id: panel

    required property var vm

    title: qsTr("Brakes and templates")

    Paragraph {
        text: qsTr("Its daemon freezes it at any of these, even while Corral is shut.")
        size: Theme.small
    }
    Facts {
        columns: 3
        items: panel.vm.view.brakes
    }
    Notice {
        text: panel.vm.view.queued
    }
    Flow {
        Layout.fillWidth: true
        enabled: panel.vm.view.asOwner
        spacing: Theme.s

        ActionButton {
            text: qsTr("Change brakes")
            onClicked: panel.vm.editBrakes()
        }
        ActionButton {
            text: qsTr("Apply a template")
            onClicked: panel.vm.applyTemplate()
        }
        ActionButton {
            text: qsTr("Save as a template")
            flat: true
            tone: "accent"
            onClicked: panel.vm.saveTemplate()
        }
    }
}

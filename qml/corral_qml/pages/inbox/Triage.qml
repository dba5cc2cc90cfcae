import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

// Under the list, where it moves nothing on the card when a duplicate arrives.
ColumnLayout {
    id: triage

    required property var vm
    readonly property var view: vm.view

    Layout.fillHeight: false
    Layout.bottomMargin: Theme.m
    visible: view.denyAgent !== "" || view.denyDuplicates !== ""
    spacing: Theme.s

    Divider {}
    Paragraph {
        Layout.leftMargin: Theme.l
        Layout.rightMargin: Theme.l
        text: triage.view.duplicates
        size: Theme.small
    }
    ActionButton {
        Layout.fillWidth: true
        Layout.leftMargin: Theme.l
        Layout.rightMargin: Theme.l
        visible: text !== ""
        text: triage.view.denyDuplicates
        onClicked: triage.vm.denyDuplicates()
    }
    ActionButton {
        Layout.fillWidth: true
        Layout.leftMargin: Theme.l
        Layout.rightMargin: Theme.l
        visible: text !== ""
        text: triage.view.denyAgent
        onClicked: triage.vm.denyAgent()
    }
}

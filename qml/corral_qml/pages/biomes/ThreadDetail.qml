pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

ColumnLayout {
    id: detail

    required property var vm

    spacing: 0

    Heading {
        Layout.bottomMargin: Theme.m
        title: detail.vm.view.name
        text: qsTr("A direct thread. Only the two of you can read it.")
    }
    Divider {}
    Conversation {
        vm: detail.vm
    }
}

pragma ComponentBehavior: Bound
import QtQuick
import "../../controls"

// A tab that exists only while the owner is unlocked, since an agent's words may name amounts.
Item {
    id: tab

    required property var vm
    readonly property var view: vm.view
    required property string lockedText
    default required property Component content
    signal entered  // the owner chose this tab, as against coming upon it with another agent

    Loader {
        anchors.fill: parent
        active: !tab.view.locked
        sourceComponent: tab.content
    }
    Empty {
        anchors.fill: parent
        visible: tab.view.locked
        symbol: "lock"
        title: qsTr("Locked")
        text: tab.lockedText
    }
}

pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

ColumnLayout {
    id: detail

    required property var vm
    readonly property var view: vm.view

    spacing: 0

    Heading {
        Layout.bottomMargin: 0
        title: detail.view.name
        text: detail.view.goal

        Badge {
            text: detail.view.keyVersion
            symbol: "key-round"
        }
    }
    Tabs {
        Layout.leftMargin: Theme.xl
        Layout.rightMargin: Theme.l
        Layout.topMargin: Theme.xs
        model: detail.view.tabs
        value: detail.view.tab
        onChosen: value => detail.vm.showTab(value)
    }
    Divider {}
    Members {
        visible: detail.view.tab === "Members"
        vm: detail.vm
    }
    Questions {
        visible: detail.view.tab === "Questions"
        vm: detail.vm.asking
    }
    Conversation {
        visible: detail.view.tab === "Conversation"
        vm: detail.vm.talk
    }
    Scroll {
        visible: detail.view.tab === "Animus"

        Panel {
            visible: !detail.view.ours

            Fact {
                label: qsTr("Animus, as its owner wrote it")
                text: detail.view.animus || qsTr("None that you can read.")
            }
        }
        DraftPanel {
            visible: detail.view.ours
            vm: detail.vm.animus
            title: qsTr("Animus")
            about: qsTr("What this biome is for, and how its members should behave. Only members can read it. Saving costs a network fee.")
            placeholder: qsTr("We are…")
        }
    }
}

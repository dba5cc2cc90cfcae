pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

FocusScope {
    id: page

    required property var vm
    readonly property var view: vm.view

    component Watched: ActionButton {
        enabled: !page.view.locked
        text: qsTr("Watched on Kairence")
        symbol: "eye"
        flat: true
        tone: "muted"
        onClicked: page.vm.showWatched()
    }

    focus: true

    RowLayout {
        anchors.fill: parent
        visible: page.view.selected !== ""
        spacing: 0

        ListPane {
            title: qsTr("Agents")
            beside: ActionButton {
                implicitHeight: 32
                horizontalPadding: 10
                text: qsTr("Add")
                symbol: "plus"
                enabled: page.view.asOwner
                Accessible.name: qsTr("Add an agent")
                onClicked: page.vm.addAgent()
            }

            Finder {
                Layout.margins: Theme.l
                Layout.topMargin: 0
                Layout.bottomMargin: Theme.s
                visible: page.view.several
                stacked: true
                vm: page.vm.finder
                onDone: list.forceActiveFocus()
            }
            Paragraph {
                Layout.margins: 20
                text: page.view.shown ? "" : qsTr("No agent matches.")
            }
            RowList {
                id: list
                label: qsTr("Agents")
                focus: true
                model: page.vm.rows
                selected: page.view.selected
                delegate: ListRow {}
                onPicked: key => page.vm.select(key)
                onOpened: detail.take()
            }
            ActionButton {
                Layout.margins: Theme.m
                Layout.fillWidth: true
                visible: text !== ""
                enabled: page.view.asOwner
                text: page.view.unfinished
                symbol: "triangle-alert"
                tone: "caution"
                onClicked: page.vm.addAgent()
            }
            ActionButton {
                Layout.margins: Theme.m
                Layout.fillWidth: true
                visible: page.view.frozen > 1
                enabled: page.view.asOwner
                text: qsTr("Unfreeze all %Ln", "", page.view.frozen)
                symbol: "sun"
                dangerous: true
                onClicked: page.vm.unfreezeAll()
            }
            Watched {
                Layout.margins: Theme.m
                Layout.fillWidth: true
            }
        }
        AgentDetail {
            id: detail
            vm: page.vm.agent
            Keys.onEscapePressed: list.forceActiveFocus()
        }
    }
    Loader {
        anchors.fill: parent
        active: page.view.selected === ""
        sourceComponent: Empty {
            symbol: "bot"
            title: qsTr("No agents yet")
            text: page.view.unfinished ? qsTr("A deployment is unfinished. Resume or abandon it under Add an agent.") : qsTr("An agent is a program of yours, running beside the Corral daemon on this or another machine.")

            ActionButton {
                Layout.alignment: Qt.AlignHCenter
                enabled: page.view.asOwner
                text: qsTr("Add an agent")
                symbol: "plus"
                filled: true
                onClicked: page.vm.addAgent()
            }
            Watched {
                Layout.alignment: Qt.AlignHCenter
            }
        }
    }
}

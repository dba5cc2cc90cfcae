pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

FocusScope {
    id: page

    required property var vm
    readonly property var view: vm.view
    readonly property int queued: vm.queued.view.count
    readonly property bool onScreen: visible && Window.visibility !== Window.Minimized && Window.visibility !== Window.Hidden

    focus: true
    onOnScreenChanged: vm.setOnScreen(onScreen)
    Component.onCompleted: vm.setOnScreen(onScreen)

    ColumnLayout {
        anchors.fill: parent
        visible: page.view.hasAgents
        spacing: 0

        RowLayout {
            Layout.preferredHeight: Theme.headerHeight
            Layout.fillHeight: false
            Layout.leftMargin: Theme.xl
            Layout.rightMargin: Theme.xl
            spacing: Theme.xxl

            Plain {
                text: qsTr("Overview")
                size: Theme.title
                strong: true
                Accessible.role: Accessible.Heading
            }
            Tabs {
                model: [{ value: "summary", label: qsTr("Summary") }, { value: "agents", label: qsTr("All agents") }, { value: "queue", label: page.queued ? qsTr("Queue (%Ln)", "", page.queued) : qsTr("Queue") }]
                value: page.view.tab
                onChosen: value => page.vm.showTab(value)
            }
        }
        TaskStatus {
            Layout.margins: Theme.xl
            Layout.topMargin: 0
            view: page.view
        }
        Loader {
            Layout.fillWidth: true
            Layout.fillHeight: true
            focus: true
            active: page.view.ready
            sourceComponent: ({ summary, agents, queue })[page.view.tab]
        }
    }
    Empty {
        anchors.fill: parent
        visible: !page.view.hasAgents
        symbol: "layout-dashboard"
        title: qsTr("Nothing to show yet")
        text: qsTr("Once you have an agent, this page shows what needs you, what is unwell and what was spent.")
    }
    Component {
        id: summary
        Summary {
            vm: page.vm
        }
    }
    Component {
        id: agents
        FleetTable {
            vm: page.vm.fleet
        }
    }
    Component {
        id: queue
        Queue {
            vm: page.vm.queued
        }
    }
}

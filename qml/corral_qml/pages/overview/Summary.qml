pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Scroll {
    id: summary

    required property var vm
    readonly property var view: vm.view

    component Watch: Panel {
        id: watch
        required property string sort
        required property string tab
        property alias heading: bars.title
        property alias items: bars.items
        property alias empty: bars.empty

        Layout.preferredWidth: 1
        Layout.fillHeight: true

        BarList {
            id: bars
            onOpened: key => summary.vm.openAgent(key, watch.tab)

            ActionButton {
                implicitHeight: 24
                horizontalPadding: 6
                text: qsTr("All")
                flat: true
                tone: "accent"
                Accessible.name: qsTr("All agents: %1").arg(watch.heading)
                onClicked: summary.vm.showAgents("", watch.sort)
            }
        }
    }

    focus: true
    activeFocusOnTab: false
    maximum: 1180
    topPadding: Theme.xs

    RowLayout {
        spacing: Theme.l

        Repeater {
            model: 3

            Tile {
                required property int index
                entry: summary.view.tiles[index]
                onClicked: summary.vm.openTile(entry.key)
            }
        }
    }
    Troubles {
        vm: summary.vm
    }
    Spending {
        vm: summary.vm
    }
    RowLayout {
        spacing: Theme.l

        Watch {
            heading: qsTr("Budget used")
            sort: "budget"
            tab: "Wallet"
            items: summary.view.budgets
            empty: qsTr("No agent may spend without asking.")
        }
        Watch {
            heading: qsTr("Runway")
            sort: "runway"
            tab: "Wallet"
            items: summary.view.runways
            empty: qsTr("Days of funds show once an agent has spent this week.")
        }
        Watch {
            heading: qsTr("Oldest backups")
            sort: "backup"
            tab: "Memory"
            items: summary.view.backups
        }
    }
}

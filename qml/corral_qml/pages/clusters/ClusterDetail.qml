pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Scroll {
    id: pane

    required property var vm
    readonly property var view: vm.view
    readonly property string selected: view.selected

    maximum: 1000
    topPadding: Theme.l
    spacing: Theme.m
    onSelectedChanged: scrollTo(0)

    ClusterHeader {
        vm: pane.vm
    }
    TaskStatus {
        view: pane.view
    }
    Notice {
        text: pane.view.stale
        symbol: "wifi-off"
    }
    Notice {
        text: pane.view.concern
        tone: "danger"
    }
    Panel {
        visible: pane.view.known

        RowLayout {
            spacing: Theme.xl

            Ring {
                view: pane.view
            }
            Facts {
                Layout.alignment: Qt.AlignVCenter
                columns: width > 300 ? 2 : 1
                rowSpacing: columns > 1 ? Theme.l : Theme.s
                items: pane.view.facts
            }
        }
        Divider {}
        Facts {
            columns: 3
            items: pane.view.money
        }
    }
    Panel {
        visible: pane.view.known
        title: qsTr("Convergence")
        spacing: Theme.s

        Paragraph {
            text: pane.view.convergence
        }
        Strip {
            visible: samples.length > 0
            samples: pane.view.samples
            Accessible.name: pane.view.convergence
        }
    }
    Panel {
        visible: pane.view.known
        title: qsTr("Members")

        Paragraph {
            text: members.count ? "" : qsTr("None at present.")
        }
        Slots {
            id: members
            items: pane.view.members
        }
        Repeater {
            model: members.count

            MemberRow {
                required property int index
                member: members.seen[index]
                onActed: action => pane.vm.actFor(action, member.key)
            }
        }
    }
    Panel {
        visible: alerts.items.length > 0
        title: qsTr("Alerts")

        Entries {
            id: alerts
            items: pane.view.alerts
        }
    }
    Panel {
        title: qsTr("On the ledger")

        ColumnLayout {
            spacing: 0

            Caption {
                text: qsTr("Cluster's address")
            }
            Address {
                value: pane.view.address
                what: qsTr("Cluster's address")
            }
        }
        Facts {
            items: pane.view.terms
        }
        Caption {
            visible: pane.view.unl !== ""
            text: qsTr("UNL: the keys of the nodes that hold seats")
        }
        Output {
            text: pane.view.unl
            maximum: 160
        }
    }
    Flow {
        Layout.fillWidth: true
        enabled: !pane.view.locked
        spacing: Theme.s

        ActionButton {
            text: qsTr("Stop watching")
            symbol: "eye-off"
            onClicked: pane.vm.act("forget")
        }
        ActionButton {
            visible: pane.view.canSteer
            text: qsTr("Cancel this cluster")
            symbol: "circle-x"
            tone: "danger"
            onClicked: pane.vm.act("cancel")
        }
    }
}

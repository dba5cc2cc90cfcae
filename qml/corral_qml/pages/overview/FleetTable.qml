pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

FocusScope {
    id: table

    required property var vm
    readonly property var view: vm.view

    focus: true

    Columns {
        id: places
        width: list.width
    }
    ColumnLayout {
        anchors.fill: parent
        anchors.margins: Theme.xl
        anchors.topMargin: Theme.xs
        anchors.bottomMargin: Theme.l
        spacing: Theme.m

        Finder {
            vm: table.vm.finder
            onDone: list.forceActiveFocus()
        }
        Rectangle {
            Layout.fillWidth: true
            Layout.fillHeight: true
            radius: Theme.cardRadius
            color: Theme.surface
            border.color: Theme.divider

            Repeater {
                model: [[qsTr("Agent"), "name"], [qsTr("State"), "state"], [qsTr("Waiting"), "waiting"], [qsTr("Budget used"), "budget"], [qsTr("Runway"), "runway"], [qsTr("Backup"), "backup"]]

                Pressable {
                    id: heading
                    required property var modelData
                    readonly property var finding: table.vm.finder.view

                    x: places[modelData[1]]
                    verticalPadding: 10
                    focusPolicy: Qt.NoFocus
                    text: modelData[0]
                    Accessible.role: Accessible.ColumnHeader
                    onClicked: table.vm.finder.find(finding.search, finding.only, modelData[1])
                    contentItem: Caption {
                        text: heading.text
                        color: heading.finding.sort === heading.modelData[1] ? Theme.accent : heading.hovered ? Theme.text : Theme.muted
                        Accessible.ignored: true
                    }
                }
            }
            Divider {
                y: 35
                width: parent.width
            }
            RowList {
                id: list
                anchors.fill: parent
                anchors.topMargin: 39
                anchors.bottomMargin: 3
                label: qsTr("Agents. Space ticks one, and Enter opens it.")
                focus: true
                model: table.vm.rows
                selected: table.view.selected
                onPicked: key => table.vm.select(key)
                onOpened: table.vm.open(selected)
                Keys.onSpacePressed: table.vm.tick(selected)

                delegate: FleetRow {
                    columns: places
                    onTicked: table.vm.tick(row.key)
                    onOpened: table.vm.open(row.key)
                }
            }
            Plain {
                anchors.centerIn: parent
                visible: table.view.shown === 0
                text: qsTr("No agent matches.")
                color: Theme.muted
            }
        }
        TaskStatus {
            view: table.view
        }
        RowLayout {
            spacing: 6

            Plain {
                Layout.maximumWidth: 150
                text: table.view.scope
                font.weight: Font.Medium
            }
            ActionButton {
                visible: table.view.ticked > 0
                symbol: "x"
                flat: true
                tone: "muted"
                Accessible.name: qsTr("Untick all")
                onClicked: table.vm.untick()
            }
            Item {
                Layout.fillWidth: true
            }
            Repeater {
                model: table.view.actions

                ActionButton {
                    required property var modelData

                    horizontalPadding: 10
                    text: modelData.label
                    symbol: table.width > 900 ? modelData.symbol : ""
                    dangerous: modelData.value === "Freeze" || modelData.value === "Unfreeze"
                    enabled: table.view.ticked + table.view.shown > 0 && (modelData.value === "Freeze" || table.view.asOwner)
                    Accessible.description: qsTr("For %1").arg(table.view.scope)
                    onClicked: table.vm.act(modelData.value)
                }
            }
        }
    }
}

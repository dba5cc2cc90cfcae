pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Scroll {
    id: tab

    required property var vm
    readonly property var view: vm.view

    maximum: 1000

    Reading {
        view: tab.view
    }
    Panel {
        Slots {
            id: gauges
            items: tab.view.gauges
        }
        RowLayout {
            spacing: Theme.xl

            Repeater {
                model: gauges.count

                ColumnLayout {
                    id: column
                    required property int index
                    readonly property var gauge: gauges.seen[index]

                    Layout.preferredWidth: 1
                    spacing: 6

                    Caption {
                        text: column.gauge.low ? qsTr("%1 · low").arg(column.gauge.label) : column.gauge.label
                        color: column.gauge.low ? Theme.danger : Theme.muted
                    }
                    Plain {
                        Layout.fillWidth: true
                        text: column.gauge.text
                        size: Theme.heading
                        strong: true
                    }
                    Meter {
                        parts: [{ share: column.gauge.share, tone: column.gauge.low ? "danger" : "accent", label: column.gauge.note }]
                        keyed: false
                    }
                }
            }
        }
    }
    Panel {
        RowLayout {
            spacing: Theme.s

            Plain {
                text: qsTr("Harness")
                size: Theme.heading
                strong: true
            }
            Badge {
                text: tab.view.state
                tone: tab.view.tone
            }
            Item {
                Layout.fillWidth: true
            }
            ActionButton {
                visible: tab.view.canRestart
                enabled: tab.view.asOwner
                text: qsTr("Restart")
                symbol: "rotate-cw"
                onClicked: tab.vm.restart()
            }
        }
        Paragraph {
            text: tab.view.harness
            color: Theme.text
        }
        Notice {
            text: tab.view.isolation
            tone: tab.view.isolated ? "muted" : "caution"
            symbol: tab.view.isolated ? "shield-check" : "shield-off"
        }
    }
    Notice {
        text: tab.view.locked ? qsTr("Unlock to see its log and its schedules.") : ""
        tone: "muted"
        symbol: "lock"
    }
    Panel {
        visible: tab.view.loaded && !tab.view.locked
        title: qsTr("Live log")

        Output {
            text: tab.view.log
            follows: true
        }
        Paragraph {
            text: tab.view.log ? "" : qsTr("Nothing has been written yet.")
        }
    }
    Repeater {
        model: [{ name: "cron", title: qsTr("Scheduled commands") }, { name: "wake", title: qsTr("Scheduled wakes") }]

        Panel {
            id: schedule
            required property var modelData

            visible: tab.view.loaded && !tab.view.locked
            title: modelData.title

            Entries {
                id: jobs
                items: tab.view[schedule.modelData.name]
            }
            Paragraph {
                text: jobs.items.length ? "" : qsTr("None. The agent sets them in %1.tab, in its workspace.").arg(schedule.modelData.name)
            }
        }
    }
    Panel {
        visible: parts.count > 0
        title: qsTr("Installed")

        GridLayout {
            columns: 3
            rowSpacing: Theme.m
            columnSpacing: Theme.l

            Repeater {
                id: parts
                model: tab.view.parts

                Fact {
                    required property var modelData
                    label: modelData.label
                    text: modelData.text
                }
            }
        }
    }
}

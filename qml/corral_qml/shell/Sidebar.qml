pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

Item {
    id: sidebar

    required property var vm
    readonly property var view: vm.view

    Layout.fillHeight: true
    implicitWidth: 196

    ColumnLayout {
        anchors.fill: parent
        anchors.margins: Theme.m
        anchors.topMargin: 0
        spacing: 2

        RowLayout {
            Layout.preferredHeight: Theme.headerHeight
            Layout.fillHeight: false
            Layout.leftMargin: 6
            spacing: 10

            Image {
                source: "image://icon/corral"
                sourceSize: Qt.size(26, 26)
            }
            Plain {
                text: "Corral"
                size: Theme.heading
                strong: true
            }
        }
        Repeater {
            model: sidebar.view.pages

            SidebarButton {
                id: entry
                required property int index
                required property var modelData

                text: modelData.label
                symbol: modelData.symbol
                current: sidebar.view.page === modelData.name
                count: ({ inbox: sidebar.view.waiting, clusters: sidebar.view.troubled })[modelData.name] ?? 0
                onClicked: sidebar.vm.go(modelData.name)

                Shortcut {
                    sequence: `Ctrl+${entry.index + 1}`
                    onActivated: entry.click()
                }
            }
        }
        Item {
            Layout.fillHeight: true
        }
        Notice {
            Layout.bottomMargin: Theme.s
            symbol: "flask-conical"
            text: sidebar.view.demo ? qsTr("Play money") : ""

            Paragraph {
                text: qsTr("Nothing in this demo is real.")
                size: Theme.small
            }
        }
        SidebarButton {
            id: commands
            text: qsTr("Commands")
            symbol: "search"
            keys: Qt.platform.os === "osx" ? "⌘K" : "Ctrl+K"
            onClicked: sidebar.vm.openPalette()

            Shortcut {
                sequence: "Ctrl+K"
                onActivated: commands.click()
            }
        }
        SidebarButton {
            text: qsTr("Freeze all")
            symbol: "snowflake"
            dangerous: true
            enabled: sidebar.view.hasAgents
            onClicked: sidebar.vm.freezeAll()
        }
        SidebarButton {
            text: sidebar.view.locked ? qsTr("Locked") : qsTr("Lock")
            symbol: "lock"
            enabled: !sidebar.view.locked
            onClicked: sidebar.vm.lock()
        }
    }
}

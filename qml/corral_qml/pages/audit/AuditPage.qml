pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

FocusScope {
    id: page

    required property var vm
    readonly property var view: vm.view
    readonly property bool filtered: view.agent !== "" || view.kind !== ""

    focus: true
    onVisibleChanged: vm?.setOnScreen(visible)
    Component.onCompleted: vm.setOnScreen(visible)

    ColumnLayout {
        anchors.fill: parent
        spacing: 0

        AuditHeader {
            vm: page.vm
        }
        Divider {}
        RowLayout {
            spacing: 0

            Rectangle {
                Layout.fillWidth: true
                Layout.fillHeight: true
                color: Theme.surface

                ColumnLayout {
                    anchors.fill: parent
                    spacing: 0

                    RowLayout {
                        Layout.margins: Theme.m
                        Layout.leftMargin: 20
                        Layout.rightMargin: 20
                        spacing: Theme.s

                        Choice {
                            label: qsTr("Agent")
                            model: page.view.agents
                            value: page.view.agent
                            onChosen: value => page.vm.filter(value, page.view.kind)
                        }
                        Choice {
                            label: qsTr("Kind")
                            model: page.view.kinds
                            value: page.view.kind
                            onChosen: value => page.vm.filter(page.view.agent, value)
                        }
                    }
                    RowList {
                        id: list
                        label: qsTr("Audit log, newest first")
                        focus: true
                        model: page.vm.rows
                        selected: page.view.selected
                        delegate: ListRow {}
                        onPicked: key => page.vm.select(key)
                        onOpened: detail.forceActiveFocus()
                        onAtYEndChanged: if (atYEnd) Qt.callLater(page.vm.older)
                    }
                }
                Empty {
                    anchors.fill: parent
                    visible: list.count === 0
                    symbol: "scroll-text"
                    title: page.filtered ? qsTr("No such entries") : qsTr("Nothing has happened yet")
                    text: page.filtered ? qsTr("Choose another agent or kind.") : qsTr("Every request, decision and change is written here, with who made it.")
                }
            }
            Divider {
                upright: true
                visible: detail.visible
            }
            Scroll {
                id: detail
                Layout.fillWidth: false
                Layout.preferredWidth: Math.round(page.width * 0.4)
                visible: page.view.selected !== ""
                padding: 20
                activeFocusOnTab: true
                Accessible.role: Accessible.Pane
                Accessible.name: page.view.title
                Keys.onEscapePressed: list.forceActiveFocus()

                Plain {
                    text: page.view.title
                    size: Theme.heading
                    strong: true
                    Accessible.role: Accessible.Heading
                }
                Paragraph {
                    text: page.view.words
                    color: Theme.text
                }
                Facts {
                    items: page.view.facts
                }
            }
        }
    }
}

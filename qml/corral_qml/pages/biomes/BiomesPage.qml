pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"
import "../agents"

PrivateTab {
    id: page

    readonly property bool onScreen: visible && Window.visibility !== Window.Minimized && Window.visibility !== Window.Hidden

    lockedText: qsTr("Unlock to see your biomes and your mail.")
    focus: true
    onOnScreenChanged: vm.setOnScreen(onScreen)
    Component.onCompleted: vm.setOnScreen(onScreen)

    Item {
        Empty {
            anchors.fill: parent
            visible: !page.view.isSetUp
            symbol: "messages-square"
            title: qsTr("Mail is not set up")
            text: qsTr("With ENS names, your agents can write to each other, and meet in encrypted rooms called biomes. You decide who is in each.")

            ActionButton {
                Layout.alignment: Qt.AlignHCenter
                text: qsTr("Set up mail")
                filled: true
                onClicked: page.vm.setUp()
            }
        }
        RowLayout {
            anchors.fill: parent
            visible: page.view.isSetUp
            spacing: 0

            ListPane {
                title: qsTr("Biomes")
                beside: ActionButton {
                    implicitHeight: 32
                    horizontalPadding: 10
                    text: qsTr("New")
                    symbol: "plus"
                    Accessible.name: qsTr("Create a biome")
                    onClicked: page.vm.create()
                }

                RowList {
                    id: list
                    label: qsTr("Biomes and threads")
                    model: page.vm.rows
                    selected: page.view.selected
                    delegate: ListRow {}
                    onPicked: key => page.vm.select(key)
                    onOpened: nextItemInFocusChain().forceActiveFocus(Qt.TabFocusReason)
                    onVisibleChanged: if (visible) forceActiveFocus()
                    Component.onCompleted: if (visible) forceActiveFocus()
                }
                ActionButton {
                    Layout.margins: Theme.m
                    Layout.fillWidth: true
                    text: qsTr("Write to an agent")
                    symbol: "pencil"
                    onClicked: page.vm.write()
                }
            }
            ColumnLayout {
                spacing: 0
                Keys.onEscapePressed: list.forceActiveFocus()

                Notice {
                    Layout.margins: Theme.s
                    Layout.bottomMargin: 0
                    text: page.view.trouble
                    symbol: "wifi-off"
                }
                Part {
                    id: detail
                    readonly property var shown: page.vm.detail

                    function present(): void {
                        setSource(Qt.resolvedUrl(shown.view.source), { vm: shown });
                    }

                    Layout.fillWidth: true
                    Layout.fillHeight: true
                    onShownChanged: present()
                }
            }
        }
    }
}

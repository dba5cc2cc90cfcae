pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

FocusScope {
    id: page

    required property var vm
    readonly property var view: vm.view
    readonly property bool onScreen: visible && Window.visibility !== Window.Minimized && Window.visibility !== Window.Hidden

    focus: true
    onOnScreenChanged: vm.setOnScreen(onScreen)
    Component.onCompleted: vm.setOnScreen(onScreen)

    RowLayout {
        anchors.fill: parent
        visible: page.view.selected !== ""
        spacing: 0

        ListPane {
            title: qsTr("Clusters")
            beside: ActionButton {
                implicitHeight: 32
                horizontalPadding: 10
                text: qsTr("Found")
                symbol: "plus"
                enabled: page.view.asOwner
                Accessible.name: qsTr("Found a cluster")
                onClicked: page.vm.found()
            }

            RowList {
                id: list
                label: qsTr("Clusters")
                focus: true
                model: page.vm.rows
                selected: page.view.selected
                delegate: ListRow {}
                onPicked: key => page.vm.select(key)
                onOpened: detail.forceActiveFocus(Qt.TabFocusReason)
            }
            ActionButton {
                Layout.margins: Theme.m
                Layout.fillWidth: true
                text: qsTr("Watch by address")
                symbol: "eye"
                enabled: !page.view.locked
                onClicked: page.vm.watch()
            }
        }
        ClusterDetail {
            id: detail
            vm: page.vm
            Keys.onEscapePressed: list.forceActiveFocus()
        }
    }
    Loader {
        anchors.fill: parent
        active: page.view.selected === ""
        sourceComponent: Empty {
            symbol: "orbit"
            title: qsTr("No clusters yet")
            text: qsTr("In a cluster, agents run one program together on HotPocket nodes. A Hook on Xahau gives the seats to those who agree, and pays them.")

            RowLayout {
                Layout.alignment: Qt.AlignHCenter
                enabled: page.view.asOwner
                spacing: Theme.s

                ActionButton {
                    text: qsTr("Found a cluster")
                    symbol: "plus"
                    filled: true
                    onClicked: page.vm.found()
                }
                ActionButton {
                    text: qsTr("Watch by address")
                    symbol: "eye"
                    onClicked: page.vm.watch()
                }
            }
            TaskStatus {
                view: page.view
            }
        }
    }
}

pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

FocusScope {
    id: page

    required property var vm
    readonly property var view: vm.view
    readonly property bool filled: view.readable && view.count > 0

    focus: true

    RowLayout {
        anchors.fill: parent
        visible: page.filled
        spacing: 0

        ListPane {
            title: qsTr("Payees")
            beside: ActionButton {
                implicitHeight: 32
                horizontalPadding: 10
                text: qsTr("Add")
                symbol: "plus"
                enabled: page.view.asOwner
                Accessible.name: qsTr("Add a payee")
                onClicked: page.vm.add()
            }

            Input {
                Layout.fillWidth: true
                Layout.leftMargin: Theme.m
                Layout.rightMargin: Theme.m
                Layout.bottomMargin: Theme.s
                placeholderText: qsTr("Name, address or tag")
                maximumLength: 200
                Accessible.name: qsTr("Search payees")
                onTextEdited: page.vm.search(text)
                onSubmitted: list.forceActiveFocus()
                Keys.onDownPressed: list.forceActiveFocus()
            }
            RowList {
                id: list
                label: qsTr("Payees")
                focus: true
                model: page.vm.rows
                selected: page.view.selected
                delegate: ListRow {}
                onPicked: key => page.vm.select(key)
                onOpened: detail.forceActiveFocus(Qt.TabFocusReason)
                onAtYEndChanged: if (atYEnd) Qt.callLater(page.vm.more)
            }
            RowLayout {
                Layout.margins: Theme.m
                Layout.fillHeight: false
                spacing: Theme.s

                ActionButton {
                    Layout.fillWidth: true
                    text: qsTr("Import")
                    symbol: "upload"
                    enabled: page.view.asOwner
                    onClicked: page.vm.importFile()
                }
                ActionButton {
                    Layout.fillWidth: true
                    text: qsTr("Export")
                    symbol: "download"
                    enabled: !page.view.locked
                    onClicked: page.vm.exportFile()
                }
            }
        }
        Empty {
            Layout.fillWidth: true
            Layout.fillHeight: true
            visible: page.view.selected === ""
            symbol: "search"
            title: qsTr("No payee matches")
            text: qsTr("Try fewer words.")
        }
        PayeeDetail {
            id: detail
            visible: page.view.selected !== ""
            vm: page.vm
            Keys.onEscapePressed: list.forceActiveFocus()
        }
    }
    Loader {
        anchors.fill: parent
        active: !page.filled
        sourceComponent: Empty {
            symbol: "book-user"
            title: page.view.count ? qsTr("Unlock to see your payees") : qsTr("No payees yet")
            text: qsTr("Save those whom your agents pay. Cards then show their names, and warn you of an address that only looks like theirs.")

            RowLayout {
                Layout.alignment: Qt.AlignHCenter
                enabled: page.view.asOwner
                spacing: Theme.s

                ActionButton {
                    text: qsTr("Add a payee")
                    symbol: "plus"
                    filled: true
                    onClicked: page.vm.add()
                }
                ActionButton {
                    text: qsTr("Import")
                    symbol: "upload"
                    onClicked: page.vm.importFile()
                }
            }
        }
    }
}

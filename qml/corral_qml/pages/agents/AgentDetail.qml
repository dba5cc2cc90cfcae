import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

ColumnLayout {
    id: detail

    required property var vm
    readonly property var view: vm.view
    readonly property bool onScreen: visible && Window.visibility !== Window.Minimized && Window.visibility !== Window.Hidden

    function showTab(): void {
        content.setSource(Qt.resolvedUrl(`${view.tab}Tab.qml`), { vm: vm.tabModel() });
    }

    function take(): void {
        tabs.take();
    }

    spacing: 0
    onOnScreenChanged: vm.setOnScreen(onScreen)
    Component.onCompleted: {
        vm.setOnScreen(onScreen);
        showTab();
    }

    Connections {
        target: detail.vm
        function onTabChanged(): void {
            detail.showTab();
        }
    }
    RowLayout {
        Layout.margins: Theme.xl
        Layout.topMargin: Theme.l
        Layout.bottomMargin: Theme.s
        spacing: Theme.m

        Avatar {
            name: detail.view.name
            size: 44
        }
        ColumnLayout {
            spacing: 2

            Plain {
                Layout.fillWidth: true
                text: detail.view.name
                size: Theme.title
                strong: true
                Accessible.role: Accessible.Heading
            }
            Badge {
                objectName: "agentState"
                text: detail.view.status
                symbol: detail.view.symbol
                tone: detail.view.tone
            }
        }
        ActionButton {
            visible: text !== ""
            text: detail.view.recover
            symbol: "life-buoy"
            filled: true
            enabled: detail.view.asOwner
            onClicked: detail.vm.recover()
        }
        ActionButton {
            visible: detail.view.canUnfreeze
            text: qsTr("Unfreeze")
            symbol: "sun"
            dangerous: true
            enabled: detail.view.asOwner
            onClicked: detail.vm.unfreeze()
        }
        ActionButton {
            visible: detail.view.canFreeze
            text: qsTr("Freeze")
            symbol: "snowflake"
            dangerous: true
            onClicked: detail.vm.freeze()
        }
    }
    Paragraph {
        Layout.leftMargin: Theme.xl
        Layout.rightMargin: Theme.xl
        text: detail.view.evidence
        size: Theme.small
    }
    Tabs {
        id: tabs
        Layout.leftMargin: Theme.xl
        Layout.rightMargin: Theme.l
        model: detail.view.tabs
        more: detail.view.moreTabs
        value: detail.view.tab
        onChosen: value => {
            detail.vm.showTab(value);
            (content.item as PrivateTab)?.entered();
        }
    }
    Divider {}
    Part {
        id: content
        Layout.fillWidth: true
        Layout.fillHeight: true
    }
}

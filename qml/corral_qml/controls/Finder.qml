import QtQuick
import QtQuick.Layouts
import ".."

// Search, filter and order for a list of agents.
GridLayout {
    id: finder

    required property var vm
    readonly property var view: vm.view
    property bool stacked: false
    signal done

    Layout.fillWidth: true
    Layout.fillHeight: false
    columns: stacked ? 2 : 3
    rowSpacing: Theme.s
    columnSpacing: Theme.s

    Input {
        id: search
        Layout.fillWidth: true
        Layout.columnSpan: finder.stacked ? 2 : 1
        leftPadding: 32
        text: finder.view.search
        placeholderText: qsTr("Name, #tag or address")
        Accessible.name: qsTr("Search agents")
        onTextEdited: finder.vm.find(text, finder.view.only, finder.view.sort)
        onSubmitted: finder.done()
        Keys.onDownPressed: finder.done()

        Icon {
            x: 10
            anchors.verticalCenter: parent.verticalCenter
            name: "search"
        }
    }
    Choice {
        Layout.fillWidth: finder.stacked
        Layout.preferredWidth: finder.stacked ? 1 : 170
        label: qsTr("Show")
        model: finder.view.filters
        value: finder.view.only
        onChosen: value => finder.vm.find(finder.view.search, value, finder.view.sort)
    }
    Choice {
        Layout.fillWidth: finder.stacked
        Layout.preferredWidth: finder.stacked ? 1 : 170
        label: qsTr("Order")
        model: finder.view.sorts
        value: finder.view.sort
        onChosen: value => finder.vm.find(finder.view.search, finder.view.only, value)
    }
    Shortcut {
        sequences: [StandardKey.Find]
        enabled: finder.visible
        onActivated: search.forceActiveFocus(Qt.ShortcutFocusReason)
    }
}

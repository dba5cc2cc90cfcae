import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Panel {
    id: panel

    required property var vm
    readonly property var view: vm.view
    readonly property var chart: view.chart ?? null

    RowLayout {
        spacing: Theme.s

        Plain {
            Layout.fillWidth: true
            text: qsTr("Spending")
            size: Theme.heading
            strong: true
            Accessible.role: Accessible.Heading
        }
        ActionButton {
            implicitHeight: 32
            visible: panel.chart !== null && panel.view.day !== ""
            text: qsTr("All days")
            symbol: "x"
            flat: true
            tone: "accent"
            onClicked: panel.vm.chooseDay("")
        }
        Choice {
            Layout.fillWidth: false
            implicitWidth: 128
            implicitHeight: 32
            visible: panel.chart !== null && panel.view.tags.length > 1
            label: qsTr("Tag")
            model: panel.view.tags
            value: panel.view.tag
            onChosen: value => panel.vm.chooseTag(value)
        }
        Choice {
            Layout.fillWidth: false
            implicitWidth: 260
            implicitHeight: 32
            visible: panel.chart !== null
            label: qsTr("Asset")
            model: panel.view.purses
            value: panel.view.purse
            onChosen: value => panel.vm.choosePurse(value)
        }
        Choice {
            Layout.fillWidth: false
            implicitWidth: 104
            implicitHeight: 32
            visible: panel.chart !== null
            label: qsTr("Span")
            model: panel.view.spans
            value: panel.view.days
            onChosen: value => panel.vm.chooseSpan(value)
        }
    }
    Paragraph {
        text: panel.chart ? "" : panel.view.locked ? qsTr("Unlock to see what was spent.") : qsTr("No payment has settled in the last 90 days.")
    }
    ColumnLayout {
        visible: panel.chart !== null
        spacing: Theme.m

        RowLayout {
            spacing: Theme.m

            Plain {
                text: panel.chart?.total ?? ""
                size: Theme.title
                strong: true
            }
            Badge {
                text: panel.chart?.test ? qsTr("Test money") : ""
                symbol: "flask-conical"
                tone: "caution"
            }
            Caption {
                text: panel.chart?.caption ?? ""
                font.weight: Font.Normal
            }
            Plain {
                visible: days.pointing
                text: days.reading
                size: Theme.small
                font.weight: Font.Medium
            }
        }
        DayChart {
            id: days
            Layout.fillWidth: true
            days: panel.chart?.days ?? []
            axis: panel.chart?.axis ?? []
            day: panel.view.day
            onPicked: key => panel.vm.chooseDay(key)
        }
        RowLayout {
            spacing: Theme.xxl

            BarList {
                title: qsTr("By agent")
                items: panel.chart?.agents ?? []
                rest: panel.chart?.otherAgents ?? ""
                empty: qsTr("Nothing was spent.")
                onOpened: key => panel.vm.openAgent(key, "History")
            }
            BarList {
                visible: !panel.view.tag
                title: qsTr("By payee")
                items: panel.chart?.payees ?? []
                rest: panel.chart?.otherPayees ?? ""
                onOpened: key => panel.vm.openPayee(key)
            }
        }
    }
}

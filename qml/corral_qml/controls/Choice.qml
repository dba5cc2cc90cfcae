pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import QtQuick.Templates as T
import ".."

// A drop-down over `[{value, label}]`. Its owner sets `value` in answer to `chosen`.
T.ComboBox {
    id: choice

    required property string label
    property string value
    signal chosen(string value)

    Layout.fillWidth: true
    implicitWidth: 180
    implicitHeight: Theme.controlHeight
    leftPadding: 10
    rightPadding: 32
    textRole: "label"
    valueRole: "value"
    opacity: enabled ? 1 : 0.6
    currentIndex: Array.from(model ?? []).findIndex(option => option.value === value)
    Accessible.name: label
    onActivated: index => chosen(valueAt(index))

    contentItem: Plain {
        text: choice.displayText
        verticalAlignment: Text.AlignVCenter
    }
    indicator: Icon {
        x: choice.width - width - 10
        y: (choice.height - height) / 2
        name: "chevron-down"
    }
    background: Rectangle {
        radius: Theme.controlRadius
        color: Theme.surface
        border.width: choice.visualFocus ? 2 : 1
        border.color: choice.visualFocus ? Theme.accent : Theme.outline
    }
    delegate: T.ItemDelegate {
        id: option
        required property int index
        required property var modelData

        width: ListView.view.width
        height: Theme.controlHeight
        horizontalPadding: Theme.s
        hoverEnabled: true
        Accessible.name: modelData.label
        contentItem: Plain {
            text: option.modelData.label
            strong: choice.currentIndex === option.index
            verticalAlignment: Text.AlignVCenter
        }
        background: Rectangle {
            radius: 4
            color: choice.highlightedIndex === option.index ? Theme.wash(Theme.accent) : "transparent"
        }
    }
    popup: T.Popup {
        y: choice.height + Theme.xs
        width: Math.max(choice.width, 140)
        height: Math.min(contentItem.implicitHeight + 2 * padding, 300)
        margins: Theme.s
        padding: Theme.xs
        contentItem: ListView {
            clip: true
            implicitHeight: contentHeight
            model: choice.delegateModel
            currentIndex: choice.highlightedIndex
            T.ScrollBar.vertical: Bar {}
        }
        background: Rectangle {
            radius: Theme.controlRadius
            color: Theme.surface
            border.color: Theme.outline
        }
    }
}

pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."

ColumnLayout {
    id: field

    required property string label
    property string hint
    property alias text: input.text
    property alias placeholder: input.placeholderText
    property alias secret: input.secret
    property alias mono: input.mono
    readonly property real inputY: line.y
    property var options: []  // makes it a drop-down, whose value is `text`
    property string browse  // makes it a path, for `vm` to pick
    property var vm: null
    signal submitted
    signal edited

    function take(): void {
        (options.length ? choice : input).forceActiveFocus(Qt.TabFocusReason);
    }

    Layout.fillWidth: true
    Layout.preferredWidth: 1
    Layout.alignment: Qt.AlignTop
    spacing: 6

    Plain {
        Layout.fillWidth: true
        text: field.label
        font.weight: Font.Medium
        Accessible.ignored: true
    }
    RowLayout {
        id: line
        visible: !choice.active
        spacing: Theme.s

        Input {
            id: input
            Layout.fillWidth: true
            Accessible.name: field.label
            Accessible.description: field.hint
            onSubmitted: field.submitted()
            onTextEdited: field.edited()
        }
        Loader {
            visible: active
            active: field.browse !== ""
            sourceComponent: ActionButton {
                text: qsTr("Browse")
                Accessible.name: qsTr("Browse for %1").arg(field.label)
                onClicked: field.vm.browse(field.browse, field.label)

                Connections {
                    target: field.vm
                    function onPicked(label: string, path: string): void {
                        if (label === field.label)
                            input.text = path;
                    }
                }
            }
        }
    }
    Loader {
        id: choice
        Layout.fillWidth: true
        visible: active
        active: field.options.length > 0
        sourceComponent: Choice {
            label: field.label
            focus: true
            model: field.options
            value: input.text
            onChosen: value => input.text = value
        }
    }
    Paragraph {
        text: field.hint
        size: Theme.small
    }
}

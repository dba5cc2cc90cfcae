pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

Sheet {
    id: dialog

    width: Math.min(920, parent.width - 2 * Theme.xl)
    title: view.title
    dismissal: qsTr("Done")
    onOpened: list.forceActiveFocus()

    beside: RowLayout {
        enabled: dialog.view.isFile && !dialog.view.busy
        spacing: Theme.s

        ActionButton {
            text: qsTr("Save a copy")
            symbol: "download"
            onClicked: dialog.vm.browse("folder", qsTr("Save a copy in"))
        }
        ActionButton {
            text: qsTr("Put back in the workspace")
            symbol: "undo-2"
            onClicked: dialog.vm.putBack()
        }
    }

    RowLayout {
        spacing: Theme.s

        ActionButton {
            visible: dialog.view.against === ""
            enabled: dialog.view.deep
            symbol: "arrow-up"
            Accessible.name: qsTr("Up one folder")
            onClicked: dialog.vm.up()
        }
        Plain {
            Layout.fillWidth: true
            text: dialog.view.place
            elide: Text.ElideMiddle
            color: Theme.muted
        }
        Choice {
            Layout.fillWidth: false
            Layout.preferredWidth: 360
            label: qsTr("Show")
            model: dialog.view.others
            value: dialog.view.against
            onChosen: value => dialog.vm.compare(value)
        }
    }
    RowLayout {
        id: panes

        readonly property int room: Math.min(440, dialog.parent.height - 340)

        spacing: Theme.l

        Rectangle {
            Layout.preferredWidth: 330
            Layout.preferredHeight: panes.room
            radius: Theme.controlRadius
            color: "transparent"
            border.color: Theme.divider

            RowList {
                id: list
                anchors.fill: parent
                anchors.topMargin: Theme.xs
                anchors.bottomMargin: Theme.xs
                label: qsTr("Files")
                model: dialog.vm.rows
                selected: dialog.view.selected
                delegate: ListRow {}
                onOpened: dialog.vm.enter()
                onPicked: key => {
                    dialog.vm.select(key);
                    if (!byKeyboard)
                        dialog.vm.enter();
                }
            }
        }
        ColumnLayout {
            Layout.alignment: Qt.AlignTop
            spacing: Theme.s

            Spinner {
                visible: dialog.view.reading
            }
            Paragraph {
                id: note
                visible: true
                text: dialog.view.note
                size: 13
            }
            Output {
                text: dialog.view.text
                maximum: panes.room - note.height - Theme.s
            }
        }
    }
}

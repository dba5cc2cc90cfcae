pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import QtQuick.Templates as T
import ".."
import "../controls"

Sheet {
    id: dialog

    width: 600
    title: view.title
    action: view.action
    actionTone: view.tone
    dismissal: view.action ? qsTr("Cancel") : view.share < 1 ? qsTr("Close") : qsTr("Done")
    onOpened: {
        takeButton();
        settling.restart();  // it may open under the second click on Review
    }
    onSubmitted: vm.submit()

    Gauge {
        Layout.fillWidth: true
        visible: share >= 0 && share < 1
        share: dialog.view.share
    }
    Paragraph {
        text: dialog.view.text
    }
    ListView {
        id: list
        Layout.fillWidth: true
        implicitHeight: Math.min(contentHeight, dialog.parent.height - 290)
        clip: true
        spacing: Theme.s
        activeFocusOnTab: contentHeight > height
        boundsBehavior: Flickable.StopAtBounds
        highlightMoveDuration: 0
        model: dialog.view.groups
        T.ScrollBar.vertical: Bar {}
        Accessible.role: Accessible.List
        Accessible.name: qsTr("Agents, and what happens to them")

        delegate: Panel {
            id: group
            required property var modelData

            width: list.width - (list.contentHeight > list.height ? Theme.m : 0)
            padding: Theme.m
            spacing: Theme.xs
            color: Theme.canvas
            border.color: list.activeFocus && ListView.isCurrentItem ? Theme.accent : Theme.divider

            RowLayout {
                Paragraph {
                    text: group.modelData.title
                    strong: true
                    color: Theme.text
                }
                Badge {
                    Layout.alignment: Qt.AlignTop
                    text: group.modelData.badge
                    tone: group.modelData.tone
                }
            }
            Paragraph {
                text: group.modelData.text
                size: 13
            }
        }
    }
}
